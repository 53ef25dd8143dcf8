// The suite runs where there is neither Jest nor node:assert, so it brings its own assertions.

const SHOWN_CHARACTERS = 400

export function ok(condition: unknown, expectation: string): asserts condition {
  if (!condition) throw new Error(`Expected ${expectation}`)
}

/**
 * Strict deep equality. Prototypes must agree, -0 is not 0, a key that holds `undefined` is not a
 * missing key, and an own `__proto__` is a key like any other. The order of keys is free.
 */
export function equal(actual: unknown, expected: unknown, label = 'value'): void {
  const found = difference(actual, expected, label)
  if (found) throw new Error(found)
}

export function includes(text: string, part: string): void {
  ok(text.includes(part), `${show(text)} to contain ${show(part)}`)
}

export function lacks(text: string, part: string): void {
  ok(!text.includes(part), `${show(text)} not to contain ${show(part)}`)
}

export function matches(text: string, pattern: RegExp): void {
  ok(typeof text === 'string' && pattern.test(text), `${show(text)} to match ${pattern}`)
}

export function between(value: number, low: number, high: number, label: string): void {
  ok(
    Number.isInteger(value) && value >= low && value <= high,
    `${label} to be an integer from ${low} to ${high}, got ${show(value)}`,
  )
}

/** Expects a rejection with a TalaDBError of this code, whose message names each of `parts`. */
export async function rejects(call: Promise<unknown>, code: string, ...parts: string[]) {
  const outcome = await call.then(
    (value) => ({ value }),
    (error) => ({ error }),
  )
  if ('value' in outcome) throw new Error(`Expected ${code}, got ${show(outcome.value)}`)
  return typedError(outcome.error, code, parts)
}

/** As `rejects`, for a call that must throw before it returns. */
export function throws(call: () => unknown, code: string, ...parts: string[]) {
  try {
    call()
  } catch (error) {
    return typedError(error, code, parts)
  }
  throw new Error(`Expected ${code} to be thrown`)
}

function typedError(error: any, code: string, parts: string[]): Error & { code: string } {
  ok(error?.name === 'TalaDBError' && error.code === code, `${code}, got ${String(error)}`)
  ok(error.message.startsWith(`${code}: `), `${show(error.message)} to start with its code`)
  for (const part of parts) includes(error.message, part)
  return error
}

function difference(actual: any, expected: any, path: string): string | undefined {
  if (Object.is(actual, expected)) return undefined
  const mismatch = () => `${path}: expected ${show(expected)}, got ${show(actual)}`
  if (!isObject(actual) || !isObject(expected)) return mismatch()
  if (Object.getPrototypeOf(actual) !== Object.getPrototypeOf(expected)) {
    return `${mismatch()}, which has another prototype`
  }
  if (expected instanceof Date) {
    return actual.getTime() === expected.getTime() ? undefined : mismatch()
  }
  // Anything else, a Map for one, could differ in what its keys do not show.
  ok(/Object|Array$/.test(kindOf(expected)), `a kind of value that equal() knows at ${path}`)

  if (Array.isArray(expected) && actual.length !== expected.length) {
    return `${mismatch()} (${actual.length} members for ${expected.length})`
  }
  const keys = Object.keys(expected)
  if (Object.keys(actual).length !== keys.length) return mismatch()
  for (const key of keys) {
    if (!Object.prototype.hasOwnProperty.call(actual, key)) return mismatch()
    const found = difference(actual[key], expected[key], `${path}.${key}`)
    if (found) return found
  }
  return undefined
}

function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null
}

function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1)
}

function show(value: unknown): string {
  const text = render(value)
  return text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}...` : text
}

function render(value: any): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, SHOWN_CHARACTERS))
  if (Object.is(value, -0)) return '-0'
  if (!isObject(value)) return String(value)
  if (value instanceof Date) return `Date(${value.getTime()})`
  if (Array.isArray(value)) return `[${value.slice(0, 50).map(render).join(', ')}]`
  if (ArrayBuffer.isView(value)) return kindOf(value) + render(Array.from(value as Uint8Array))
  const fields = Object.entries(value).map(([key, field]) => `${render(key)}: ${render(field)}`)
  return `{ ${fields.join(', ')} }`
}

/** Expects a rejection with this very value. */
export async function rejectsWith(call: Promise<unknown>, reason: unknown): Promise<void> {
  const outcome = await call.then(
    () => 'no error',
    (error) => error,
  )
  ok(outcome === reason, `${String(reason)}, got ${String(outcome)}`)
}
