import { checkHeaders } from '../config/check'
import type { HeaderSource } from '../config/types'
import { messageOf } from '../errors'

export type Headers = Record<string, string>

/** The app's headers for one request, with the content type unless the app gives its own. */
export async function askHeaders(source: HeaderSource): Promise<Headers> {
  const own = typeof source === 'function' ? checkHeaders(await source(), 'headers()') : source
  const hasType = Object.keys(own).some((name) => name.toLowerCase() === 'content-type')
  return hasType ? own : { 'Content-Type': 'application/json', ...own }
}

export function headersFault(thrown: unknown): string {
  return `The headers function failed: ${messageOf(thrown)}`
}
