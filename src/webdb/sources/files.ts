// What the built-in archives have in common.

export function notFound(path: string): Error {
  return Object.assign(new Error(`There is no file ${JSON.stringify(path)}.`), {
    name: 'NotFoundError',
  })
}

/** Says that the source cannot be reached for now. */
export function unreachable(message: string, cause?: unknown): Error {
  return Object.assign(new Error(message, { cause }), { name: 'TimeoutError' })
}

/** Paths as `readdir` gives them: without the leading slash, and with their folders. */
export function withFolders(paths: Iterable<string>): string[] {
  const names = new Set<string>()
  for (const path of paths) {
    const parts = path.split('/').slice(1)
    parts.forEach((_, at) => names.add(parts.slice(0, at + 1).join('/')))
  }
  return [...names].sort()
}
