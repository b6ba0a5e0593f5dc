/** JSON in which every string is well-formed Unicode, whatever a guest or a caller sent. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, (_key, each: unknown) => (typeof each === 'string' ? each.toWellFormed() : each));
}
