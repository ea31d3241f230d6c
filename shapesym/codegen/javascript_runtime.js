// The steps of the lowering. Integers are BigInt, floats are Number, and null is unknown.
const strict = (f) => (a, b) => (a === null || b === null ? null : f(a, b));
const remainder = (a, b) => ((a % b) + b) % b; // with the sign of the divisor, as in Python
const finite = (x) => (Number.isFinite(x) ? x : NaN);
const ops = {
  "+": strict((a, b) => a + b),
  "-": strict((a, b) => a - b),
  "*": strict((a, b) => a * b),
  "//": strict((a, b) => (a - remainder(a, b)) / b),
  "%": strict(remainder),
  ">=": strict((a, b) => a >= b),
  "==": strict((a, b) => a === b),
  "!=": strict((a, b) => a !== b),
  min: strict((a, b) => (a < b ? a : b)),
  max: strict((a, b) => (a > b ? a : b)),
  nonzero: strict((a) => a || 1n),
  and: (a, b) => (b === false ? b : a && b),
  or: (a, b) => (b === true || a === false ? b : a),
  select: (test, a, b) => (test === null ? null : test ? a : b),

  literal: (x) => x,
  float: strict(Number),
  "f+": strict((x, y) => finite(x + y)),
  "f-": strict((x, y) => finite(x - y)),
  "f*": strict((x, y) => finite(x * y)),
  "f/": strict((x, y) => finite(x / y)),
  fmin: strict(Math.min),
  fmax: strict(Math.max),
  sqrt: strict(Math.sqrt),
  floor: strict(Math.floor),
  round: strict((x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x))),
  float32: strict((x) => (x && Math.abs(x) < 2 ** -126 ? NaN : finite(Math.fround(x)))),
  int: strict((x) => (Math.abs(x) < 2 ** 62 ? BigInt(Math.trunc(x)) : null)),
};
