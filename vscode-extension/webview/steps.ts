/** Spaces the numbers on an axis, and the values of a large array. */

/** Returns the smallest of 1, 2, 4 and so on that is at least `least`. */
export function powerOfTwoFrom(least: number): number {
  return 2 ** Math.max(Math.ceil(Math.log2(least)), 0);
}
