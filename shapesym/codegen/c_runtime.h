typedef enum shapes_status {
    SHAPES_OK,
    SHAPES_BAD_INPUT, /* an input is missing, or has the wrong kind, rank or number of elements */
    SHAPES_UNMET,     /* the sizes break a declaration, an assumption or a requirement */
    SHAPES_OVERFLOW   /* a number that is needed does not fit in 64 bits */
} shapes_status;

/* Why a call failed, in UTF-8. A longer message is cut. */
typedef struct shapes_error {
    char message[512];
} shapes_error;

#define SHAPES_UNKNOWN INT64_MIN

/* `count` tensors of one shape. Each of these numbers may be SHAPES_UNKNOWN. */
typedef struct shapes_result {
    int64_t count;
    int64_t rank;
    int64_t dims[SHAPES_MAX_RANK];
} shapes_result;

/* Made by the four functions below, which copy no array. One that is all zero is left out. */
typedef struct shapes_input {
    int is_tensor, is_list;
    int64_t length; /* the rank of a tensor, or the number of tensors in a list */
    const int64_t *dims;
    const struct shapes_input *items;
    int64_t element_count;
    const int64_t *integers;
    const double *floats;
} shapes_input;

static inline shapes_input shapes_tensor(int64_t rank, const int64_t *dims) {
    shapes_input input = {1, 0, rank, dims, NULL, 0, NULL, NULL};
    return input;
}

static inline shapes_input shapes_list(int64_t count, const shapes_input *items) {
    shapes_input input = {0, 1, count, NULL, items, 0, NULL, NULL};
    return input;
}

/* A tensor with its elements, which are integers or bools. */
static inline shapes_input shapes_with_data(shapes_input tensor, int64_t count,
                                            const int64_t *elements) {
    tensor.element_count = count;
    tensor.integers = elements;
    return tensor;
}

static inline shapes_input shapes_with_floats(shapes_input tensor, int64_t count,
                                              const double *elements) {
    tensor.element_count = count;
    tensor.floats = elements;
    return tensor;
}

/* ---- Internal from here to the last two functions. ---- */

/* An operation passes on the worst state of its operands. So an overflow is reported only if a
   check or a result rests on it, and not if it is on the side of a conditional that is not taken. */
enum { SHAPES_EXACT, SHAPES_NO_FLOAT, SHAPES_TOO_LARGE, SHAPES_NOT_GIVEN };

typedef struct shapes_value {
    int state;
    int64_t integer;
    double real;
} shapes_value;

static inline shapes_value shapes_int(int64_t n) {
    shapes_value value = {SHAPES_EXACT, n, (double)n};
    return value;
}

static inline shapes_value shapes_lacking(int state) {
    shapes_value value = {state, 0, 0.0};
    return value;
}

static inline shapes_value shapes_unknown(void) { return shapes_lacking(SHAPES_NOT_GIVEN); }

static inline shapes_value shapes_too_large(void) { return shapes_lacking(SHAPES_TOO_LARGE); }

static inline shapes_value shapes_optional(int64_t n) {
    return n == SHAPES_UNKNOWN ? shapes_unknown() : shapes_int(n);
}

static inline shapes_value shapes_from(shapes_value a, shapes_value b, shapes_value result) {
    int worst = a.state > b.state ? a.state : b.state;
    return worst == SHAPES_EXACT ? result : shapes_lacking(worst);
}

static inline int shapes_is_true(shapes_value a) { return a.state == SHAPES_EXACT && a.integer; }

static inline int shapes_is_false(shapes_value a) { return a.state == SHAPES_EXACT && !a.integer; }

/* Integers, as in Python. */

static inline shapes_value shapes_add(shapes_value a, shapes_value b) {
    int64_t x = a.integer, y = b.integer;
    int fits = y >= 0 ? x <= INT64_MAX - y : x >= INT64_MIN - y;
    return shapes_from(a, b, fits ? shapes_int(x + y) : shapes_too_large());
}

static inline shapes_value shapes_sub(shapes_value a, shapes_value b) {
    int64_t x = a.integer, y = b.integer;
    int fits = y >= 0 ? x >= INT64_MIN + y : x <= INT64_MAX + y;
    return shapes_from(a, b, fits ? shapes_int(x - y) : shapes_too_large());
}

static inline int shapes_product_fits(int64_t x, int64_t y) {
    if (x == 0 || y == 0 || ((uint64_t)x | (uint64_t)y) >> 31 == 0) return 1;
    if (x > 0) return y > 0 ? x <= INT64_MAX / y : y >= INT64_MIN / x;
    return y > 0 ? x >= INT64_MIN / y : x >= INT64_MAX / y;
}

static inline shapes_value shapes_mul(shapes_value a, shapes_value b) {
    int64_t x = a.integer, y = b.integer;
    return shapes_from(a, b, shapes_product_fits(x, y) ? shapes_int(x * y) : shapes_too_large());
}

static inline shapes_value shapes_floordiv(shapes_value a, shapes_value b) {
    int64_t x = a.integer, y = b.integer;
    if (y == 0) return shapes_from(a, b, shapes_unknown());
    if (y == -1) return shapes_sub(shapes_int(0), a); /* INT64_MIN / -1 is undefined */
    return shapes_from(a, b, shapes_int(x % y != 0 && (x < 0) != (y < 0) ? x / y - 1 : x / y));
}

static inline shapes_value shapes_mod(shapes_value a, shapes_value b) {
    int64_t y = b.integer, rest;
    if (y == 0) return shapes_from(a, b, shapes_unknown());
    rest = y == -1 ? 0 : a.integer % y;
    return shapes_from(a, b, shapes_int(rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest));
}

static inline shapes_value shapes_nonzero(shapes_value a) {
    return shapes_is_false(a) ? shapes_int(1) : a;
}

static inline shapes_value shapes_min(shapes_value a, shapes_value b) {
    return shapes_from(a, b, a.integer <= b.integer ? a : b);
}

static inline shapes_value shapes_max(shapes_value a, shapes_value b) {
    return shapes_from(a, b, a.integer >= b.integer ? a : b);
}

static inline shapes_value shapes_ge(shapes_value a, shapes_value b) {
    return shapes_from(a, b, shapes_int(a.integer >= b.integer));
}

static inline shapes_value shapes_eq(shapes_value a, shapes_value b) {
    return shapes_from(a, b, shapes_int(a.integer == b.integer));
}

static inline shapes_value shapes_ne(shapes_value a, shapes_value b) {
    return shapes_from(a, b, shapes_int(a.integer != b.integer));
}

static inline shapes_value shapes_select(shapes_value test, shapes_value a, shapes_value b) {
    if (a.state == SHAPES_NOT_GIVEN || b.state == SHAPES_NOT_GIVEN) return shapes_unknown();
    return shapes_from(test, test, test.integer ? a : b);
}

static inline shapes_value shapes_and(shapes_value a, shapes_value b) {
    return shapes_is_false(b) ? shapes_select(b, a, b) : shapes_select(a, b, a);
}

static inline shapes_value shapes_or(shapes_value a, shapes_value b) {
    return shapes_is_true(b) ? shapes_select(b, b, a) : shapes_select(a, a, b);
}

/* Floats, as IEEE 754 defines them. */

static inline shapes_value shapes_real(double x) {
    volatile double stored = x; /* so that no two operations become a fused multiply-add */
    shapes_value value = {SHAPES_EXACT, 0, stored};
    return value.real >= -DBL_MAX && value.real <= DBL_MAX ? value : shapes_lacking(SHAPES_NO_FLOAT);
}

static inline shapes_value shapes_float(shapes_value a) {
    return shapes_from(a, a, shapes_real(a.real));
}

static inline shapes_value shapes_fadd(shapes_value a, shapes_value b) {
    return shapes_from(a, b, shapes_real(a.real + b.real));
}

static inline shapes_value shapes_fsub(shapes_value a, shapes_value b) {
    return shapes_from(a, b, shapes_real(a.real - b.real));
}

static inline shapes_value shapes_fmul(shapes_value a, shapes_value b) {
    return shapes_from(a, b, shapes_real(a.real * b.real));
}

static inline shapes_value shapes_fdiv(shapes_value a, shapes_value b) {
    if (b.real == 0) return shapes_from(a, b, shapes_lacking(SHAPES_NO_FLOAT));
    return shapes_from(a, b, shapes_real(a.real / b.real));
}

static inline shapes_value shapes_fmin(shapes_value a, shapes_value b) {
    return shapes_from(a, b, a.real <= b.real ? a : b);
}

static inline shapes_value shapes_fmax(shapes_value a, shapes_value b) {
    return shapes_from(a, b, a.real >= b.real ? a : b);
}

static inline int shapes_is_within(shapes_value a, int bits) {
    double limit = (double)(INT64_C(1) << bits);
    return a.state == SHAPES_EXACT && -limit < a.real && a.real < limit;
}

static inline shapes_value shapes_floor(shapes_value a) {
    double whole;
    if (!shapes_is_within(a, 52)) return a;
    whole = (double)(int64_t)a.real;
    return shapes_real(whole > a.real ? whole - 1 : whole);
}

static inline shapes_value shapes_round(shapes_value a) {
    double below = shapes_floor(a).real, middle = below + 0.5;
    if (!shapes_is_within(a, 52)) return a;
    if (a.real == middle) return shapes_real((int64_t)below % 2 == 0 ? below : below + 1);
    return shapes_real(a.real < middle ? below : below + 1);
}

static inline shapes_value shapes_float32(shapes_value a) {
    double size = a.real < 0 ? -a.real : a.real;
    if (size != 0 && (size < FLT_MIN || size > FLT_MAX)) return shapes_lacking(SHAPES_NO_FLOAT);
    {
        volatile float rounded = (float)a.real;
        return shapes_from(a, a, shapes_real(rounded));
    }
}

#ifdef SHAPES_USES_SQRT
#include <math.h>
static inline shapes_value shapes_sqrt(shapes_value a) {
    if (a.real < 0) return shapes_lacking(SHAPES_NO_FLOAT);
    return shapes_from(a, a, shapes_real(sqrt(a.real)));
}
#endif

static inline shapes_value shapes_truncate(shapes_value a) {
    if (a.state == SHAPES_TOO_LARGE) return a;
    return shapes_is_within(a, 62) ? shapes_int((int64_t)a.real) : shapes_unknown();
}

/* Messages. */

static inline size_t shapes_put(shapes_error *error, size_t at, char character) {
    if (at + 1 < sizeof error->message) error->message[at++] = character;
    return at;
}

static inline size_t shapes_put_number(shapes_error *error, size_t at, shapes_value number) {
    uint64_t size = number.integer < 0 ? 0 - (uint64_t)number.integer : (uint64_t)number.integer;
    uint64_t unit = 1;
    if (number.state != SHAPES_EXACT) return shapes_put(error, at, '?');
    if (number.integer < 0) at = shapes_put(error, at, '-');
    while (size / unit >= 10) unit *= 10;
    for (; unit > 0; unit /= 10) at = shapes_put(error, at, (char)('0' + size / unit % 10));
    return at;
}

/* The message is `subject` and then `text`, in which each \001 is the next of `numbers`. */
static inline shapes_status shapes_fail(shapes_error *error, shapes_status status,
                                        const char *subject, const char *text,
                                        const shapes_value *numbers) {
    size_t at = 0;
    if (error == NULL) return status;
    for (; *subject; subject++) at = shapes_put(error, at, *subject);
    for (; *text; text++) {
        if (*text == '\001' && numbers != NULL) at = shapes_put_number(error, at, *numbers++);
        else at = shapes_put(error, at, *text);
    }
    error->message[at] = '\0';
    return status;
}

static inline shapes_status shapes_bad_input(shapes_error *error, const char *name,
                                             const char *text, int64_t first, int64_t second) {
    const shapes_value numbers[] = {shapes_int(first), shapes_int(second)};
    return shapes_fail(error, SHAPES_BAD_INPUT, name, text, numbers);
}

static inline int shapes_is_unmet(shapes_value test) {
    return shapes_is_false(test) || test.state == SHAPES_TOO_LARGE;
}

static inline shapes_status shapes_refuse(shapes_error *error, shapes_value test, const char *text,
                                          const shapes_value *numbers) {
    if (shapes_is_false(test)) return shapes_fail(error, SHAPES_UNMET, "", text, numbers);
    return shapes_fail(error, SHAPES_OVERFLOW, "a number overflows 64 bits: ", text, numbers);
}

/* Reading inputs. A rank or a count of SHAPES_UNKNOWN accepts any. */

static inline int shapes_is_given(shapes_input input) { return input.is_tensor || input.is_list; }

static inline shapes_status shapes_check_tensor(shapes_input input, int64_t rank, const char *name,
                                                shapes_error *error) {
    int64_t axis;
    if (!shapes_is_given(input)) return SHAPES_OK;
    if (!input.is_tensor || input.length < 0 || (input.length > 0 && input.dims == NULL))
        return shapes_bad_input(error, name, " must be a tensor, with its dims", 0, 0);
    if (rank != SHAPES_UNKNOWN && rank != input.length)
        return shapes_bad_input(error, name, " must have rank \001, not \001", rank, input.length);
    for (axis = 0; axis < input.length; axis++)
        if (input.dims[axis] < 0)
            return shapes_bad_input(error, name, " has the negative size \001 on axis \001",
                                    input.dims[axis], axis);
    return SHAPES_OK;
}

static inline shapes_status shapes_check_list(shapes_input input, int64_t count, int64_t rank,
                                              const char *name, shapes_error *error) {
    shapes_status status = SHAPES_OK;
    int64_t index;
    if (!shapes_is_given(input)) return SHAPES_OK;
    if (!input.is_list || input.length < 0 || (input.length > 0 && input.items == NULL))
        return shapes_bad_input(error, name, " must be a list, with its items", 0, 0);
    if (count != SHAPES_UNKNOWN && count != input.length)
        return shapes_bad_input(error, name, " must have \001 items, not \001", count, input.length);
    for (index = 0; index < input.length && status == SHAPES_OK; index++) {
        if (!input.items[index].is_tensor)
            return shapes_bad_input(error, name, " has no tensor as item \001", index, 0);
        status = shapes_check_tensor(input.items[index], rank, name, error);
    }
    return status;
}

static inline shapes_status shapes_check_agree(shapes_input list, int64_t axis, const char *name,
                                               shapes_error *error) {
    int64_t index;
    for (index = 1; list.is_list && index < list.length; index++)
        if (list.items[index].dims[axis] != list.items[0].dims[axis])
            return shapes_bad_input(error, name, " has tensors that differ on axis \001", axis, 0);
    return SHAPES_OK;
}

static inline shapes_status shapes_check_data(shapes_input input, int64_t count, int is_float,
                                              const char *name, shapes_error *error) {
    if (is_float ? input.integers != NULL : input.floats != NULL)
        return shapes_bad_input(error, name, is_float ? " must hold floats" : " must hold integers",
                                0, 0);
    if ((input.integers != NULL || input.floats != NULL) && input.element_count != count)
        return shapes_bad_input(error, name, " must have \001 elements, not \001", count,
                                input.element_count);
    return SHAPES_OK;
}

static inline shapes_input shapes_item(shapes_input list, int64_t index) {
    shapes_input left_out = {0, 0, 0, NULL, NULL, 0, NULL, NULL};
    return list.is_list && index < list.length ? list.items[index] : left_out;
}

static inline shapes_value shapes_length(shapes_input list) {
    return list.is_list ? shapes_int(list.length) : shapes_unknown();
}

static inline shapes_value shapes_axis(shapes_input tensor, int64_t axis) {
    return tensor.is_tensor ? shapes_int(tensor.dims[axis]) : shapes_unknown();
}

static inline shapes_value shapes_element(shapes_input tensor, int64_t index) {
    if (tensor.floats != NULL) return shapes_real(tensor.floats[index]);
    return tensor.integers != NULL ? shapes_int(tensor.integers[index]) : shapes_unknown();
}

/* Writing results. */

typedef struct shapes_shape {
    shapes_value count;
    int64_t rank;
    const shapes_value *dims;
} shapes_shape;

static inline shapes_shape shapes_tuple(int64_t rank, const shapes_value *dims) {
    shapes_shape shape = {shapes_int(1), rank, dims};
    return shape;
}

static inline shapes_shape shapes_repeat(shapes_shape shape, shapes_value count) {
    if (count.state != SHAPES_EXACT) shape.rank = SHAPES_UNKNOWN;
    shape.count = count;
    return shape;
}

static inline shapes_shape shapes_no_shape(void) {
    return shapes_repeat(shapes_tuple(0, NULL), shapes_unknown());
}

static inline shapes_shape shapes_either(shapes_value test, shapes_shape a, shapes_shape b) {
    if (test.state != SHAPES_EXACT) return shapes_repeat(a, test);
    return test.integer ? a : b;
}

static inline int64_t shapes_number(shapes_value value) {
    return value.state == SHAPES_EXACT ? value.integer : SHAPES_UNKNOWN;
}

static inline shapes_status shapes_give_up(shapes_result *results) {
    int index;
    for (index = 0; index < SHAPES_RESULTS; index++)
        results[index].count = results[index].rank = SHAPES_UNKNOWN;
    return SHAPES_OK;
}

/* Result `i` is `distinct[which[i]]`. Nothing is written if one overflows. */
static inline shapes_status shapes_write(const shapes_shape *distinct, const int *which,
                                         shapes_result *results, shapes_error *error) {
    int index, checked = 0;
    int64_t axis;
    for (index = 0; index < SHAPES_RESULTS; index++) {
        const shapes_shape *shape = &distinct[which[index]];
        const shapes_value number = shapes_int(index);
        int overflows = shape->count.state == SHAPES_TOO_LARGE;
        if (which[index] < checked) continue;
        checked++;
        for (axis = 0; axis < shape->rank; axis++)
            overflows |= shape->dims[axis].state == SHAPES_TOO_LARGE;
        if (overflows)
            return shapes_fail(error, SHAPES_OVERFLOW, "",
                               "a number overflows 64 bits in result \001", &number);
    }
    for (index = 0; index < SHAPES_RESULTS; index++) {
        const shapes_shape *shape = &distinct[which[index]];
        results[index].count = shapes_number(shape->count);
        results[index].rank = shape->rank;
        for (axis = 0; axis < shape->rank; axis++)
            results[index].dims[axis] = shapes_number(shape->dims[axis]);
    }
    return SHAPES_OK;
}
