import { once } from 'node:events'

/**
 * Escapes what could steer a terminal or reorder its text. Within a JSON string the escapes mean
 * the same characters, so compact JSON keeps its value.
 */
export function harmless(text: string): string {
  return text.replace(
    /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

/** Writes a line of the result, and waits for a slow reader. */
export async function print(line: string): Promise<void> {
  if (!process.stdout.write(`${harmless(line)}\n`)) await once(process.stdout, 'drain')
}

/** Writes a line that is no part of the result. */
export function note(line: string): void {
  process.stderr.write(`${harmless(line)}\n`)
}
