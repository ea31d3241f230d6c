"""The limits that users can meet, each with its reason. docs/limits.md says what happens past one.

A constant that only tunes a heuristic stays beside that heuristic.
"""

# Formulas

MAX_TEXT = 100_000  # characters; Python's parser reads them, at a cost that we cannot budget
MAX_DEPTH = 64  # every pass recurses over a formula, and must stay inside Python's stack
MAX_SIZE = 10_000  # nodes as a tree; sharing could otherwise hide an exponentially long string
MAX_TERMS = 1_000  # the normal form multiplies out, which is exponential in the factors
MAX_EXPONENT = 64  # a power is stored as a repeated factor

# The prover. Budgets count steps and never time, so that answers do not vary between runs.

QUICK = 1_000  # steps for a question during an analysis, which asks thousands
THOROUGH = 64_000  # steps for a question that a user asks
QUICK_QUESTIONS = 64  # to the prover while simplifying one formula in an analysis
THOROUGH_QUESTIONS = 1_024  # the same for a user's formula
SEARCH_STEPS = 4_000  # proposals in one round of a user's `simplify`; a proof counts as several
MAX_SEARCHED_SIZE = 120  # nodes; of a larger formula only the operands are searched
MAX_PREMISES = 32  # the nearest facts for one question, whose cost is then bounded in any graph
# After an operator without a rule nearly every size is a fresh symbol. A condition on many of
# those says little and costs much.
MAX_FRESH_IN_QUESTION = 3
MAX_BROADCAST_IN_QUESTION = 5  # operands; each doubles the cases that a proof must split
MAX_PERIOD = 1_024  # a periodic formula is evaluated at every point of one period

# Values

FAR = 1 << 62  # no axis is this long, so a slice bound beyond it stands for "to the end"
# No real tensor is near these two. But one node can double a rank or square a size, so a few dozen
# would fill any memory. A symbolic dim with a coefficient that large is past MAX_FORMULA.
MAX_RANK = 1_024
MAX_SIZE_BITS = 256
# Exporters also write "to the end" as 10**9, 2**31 - 1 and the like. No real crop is that long.
SLICE_SENTINEL = 10**8 - 1
FLOAT32_INTEGERS = 1 << 24  # up to here every integer is a float32, in which runtimes scale sizes
MAX_DATA = 256  # tracked elements of a tensor; each costs a formula at every node
MAX_FLOATS = 8  # read from a constant; floats steer shapes only as scales, and more are weights
MAX_NAMED_ELEMENTS = 8  # unknown integers of one tensor that get symbols; more are not a shape
MAX_FLOAT_OPERATIONS = 48  # of one float; a longer chain computes data, not a size
MAX_FORMULA = 250  # nodes of a dim; a longer one helps nobody, and slows down all that follows
MAX_UNNAMED_OPERATORS = 24  # of a size that inputs' elements decide; a longer one gets a symbol
MAX_PIECES = 1 << 16  # of a split, each of which is a value of its own
MAX_GATHER_CHOICES = 4  # elements under a symbolic index; each is one more conditional
MAX_JOINED_RANGES = 4  # index tensors of a concat; each may be empty, which doubles the formulas
MAX_MASK_CHAIN = 16  # nodes from a mask back to one that it counts like; each is applied again
MAX_LIST_CHOICES = 8  # the same for the tensors of a list
ORDINARY_SIZE = 4_096  # an assumption that sizes are small must let every size be this large

# Branches and loops

MAX_NESTING = 32  # of regions, over which the walk recurses
MAX_NESTED_CHOICES = 6  # conditionals inside each other; each doubles the simplifier's work
MAX_ALTERNATIVES = 16  # cases of a tensor whose rank varies; a rule is applied once for each
MAX_CONDITIONAL_REQUIREMENT = 6  # operators; every later question would split on a longer one
MAX_FLAGGED_REQUIREMENT = 32  # the same under a flag, whose branch may hold a whole model
# Solved this often inside other loops, a loop starts from its last solution. That may know less,
# but takes one run of the body, so nesting does not multiply the work.
MAX_COLD_STARTS = 8
MAX_REPLAYED_TRIPS = 16  # of a loop without a closed form; each substitutes into its formulas

# Sessions

MAX_NODE_PREMISES = 64  # the nearest facts for one node, whose cost is then bounded in any graph

# Reports and generated code

MAX_EXPLAINED_STEPS = 24  # a longer explanation does not fit on a screen
MAX_EXPLAINED_DIMS = 16  # likewise
MAX_FREED_AXES = 16  # of the inputs, each a symbol in a second analysis; more would take seconds
MAX_TRIED_ASSUMPTIONS = 8  # each is an analysis of the whole graph
MAX_PEAKS = 2  # formulas shown for the peak of memory, unless every one is asked for
MAX_PEAK_PROOFS = 12  # that one such formula never wins; each costs as much as a hundred nodes
MAX_SUMMED_TRIPS = 4_096  # of a loop whose cost has no closed form; each is a substitution
MAX_COST_ROWS = 5  # operators, and nodes, that are shown for the cost; the rest seldom matter
MIN_FOLDED_ROWS = 3  # two rows read better than a pattern does
MAX_FOLDED_CHOICES = 6  # in the braces of a folded name, unless they are a range
MAX_LISTED_EQUALITIES = 4  # of unnamed axes; past this the short listing gives them one symbol
MAX_RESPELLED_DIMS = 64  # of one listing that seem equal to shorter ones; each takes a proof
MAX_LISTED_RESIDUES = 8  # or runs of them; more read no better than the condition itself
MAX_FITTED_SIZE = 1 << 40  # where `fit` stops, if memory does not grow with the size
MAX_DISTANCE = 4_096  # from a bad size to the good one that is suggested; each between is tried
MAX_CASES = 64  # of unresolved broadcasts, each of which triples them

# Property testing

MAX_SHRUNK_FAILURES = 24  # of one check; shrinking each calls the simplifier many times

# ONNX

MAX_MODEL_BYTES = 2**31 - 1  # protobuf's limit for one message
# Nodes of a model's functions, once for each call. Every call is walked, and a few lines of
# functions that each call the next one twice stand for billions.
MAX_EXPANDED_NODES = 500_000
# Axes times nodes. `fuse` tries to do without a label that several axes share, but layers with
# sizes of their own share no work. Past this, it lists the label as assumed without trying.
MAX_LABEL_TRIAL = 25_000
MAX_TRIED_LABELS = 4  # one at a time, each of which fuses the model again
MAX_FOLDED_ELEMENTS = 1 << 20  # of a constant that a static build stores: a mask of 1,024 tokens
MAX_FOLDED_BYTES = 1 << 28  # of all those, which must fit in the model's own file
MAX_RANDOM_ELEMENTS = 1 << 28  # of an input that `check` generates: a gigabyte in float32
