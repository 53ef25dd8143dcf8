import { TextDecoder } from 'node:util'

/** Well above any document that the database takes, and a bound on one that never closes. */
const MAX_RECORD_LENGTH = 128 * 1024 * 1024

export interface SourceRecord {
  /** The line on which it starts. */
  line: number
  text: string
}

export class BadRecord extends Error {
  constructor(line: number, reason: string) {
    super(`Line ${line}: ${reason}`)
  }
}

/** Where the splitter is between records. */
type Place = 'start' | 'lines' | 'array' | 'afterRecord' | 'afterComma' | 'end'

/** Finds where each object of a JSON array or of NDJSON starts and ends. It parses none. */
class Splitter {
  line = 1
  private place: Place = 'start'
  private depth = 0
  private inString = false
  private escaped = false
  private previous = ''
  private record: SourceRecord = { line: 1, text: '' }

  take(chunk: string): SourceRecord[] {
    const records: SourceRecord[] = []
    let from = 0
    for (let at = 0; at < chunk.length; at++) {
      const character = chunk[at]!
      if (character === '\n' || character === '\r') {
        if (this.inString) throw new BadRecord(this.line, 'A string has no closing quote.')
        if ((chunk[at - 1] ?? this.previous) + character !== '\r\n') this.line++
      } else if (this.inString) {
        this.inString = this.escaped || character !== '"'
        this.escaped = !this.escaped && character === '\\'
      } else if (this.depth === 0) {
        this.between(character)
        from = at
      } else if (character === '"') this.inString = true
      else if (character === '{') this.depth++
      else if (character === '}' && --this.depth === 0) {
        this.record.text += chunk.slice(from, at + 1)
        records.push(this.record)
      }
    }
    this.previous = chunk.at(-1) ?? this.previous
    if (this.depth > 0) this.record.text += chunk.slice(from)
    if (this.record.text.length > MAX_RECORD_LENGTH) {
      throw new BadRecord(this.record.line, 'This record is too large, or has no closing "}".')
    }
    return records
  }

  end(): void {
    if (this.depth > 0) throw new BadRecord(this.record.line, 'This record has no closing "}".')
    if (!['start', 'lines', 'end'].includes(this.place)) {
      throw new BadRecord(this.line, 'The array has no closing "]". Is the file cut short?')
    }
  }

  private between(character: string): void {
    // Files that were joined each bring their byte order mark.
    if (' \t\ufeff'.includes(character)) return
    const { place, line } = this
    if (character === '[' && place === 'start') this.place = 'array'
    else if (character === ']' && (place === 'array' || place === 'afterRecord')) this.place = 'end'
    else if (character === ',' && place === 'afterRecord') this.place = 'afterComma'
    else if (place === 'end') throw new BadRecord(line, 'Text follows the end of the array.')
    else if (place === 'afterRecord') throw new BadRecord(line, 'A "," or "]" is missing.')
    else if (character !== '{') {
      throw new BadRecord(line, `A record must be a JSON object, but "${character}" is here.`)
    } else {
      this.place = place === 'start' || place === 'lines' ? 'lines' : 'afterRecord'
      this.depth = 1
      this.record = { line, text: '' }
    }
  }
}

/** Streams the records of UTF-8 input, a chunk's worth at a time. */
export async function* readRecords(input: AsyncIterable<Buffer>): AsyncGenerator<SourceRecord[]> {
  const splitter = new Splitter()
  const decoder = new TextDecoder('utf-8', { fatal: true })
  const decode = (bytes?: Buffer): string => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined })
    } catch {
      // A chunk may begin within a character.
      const before = /^\ufffd*([^\ufffd]*)/.exec(bytes?.toString() ?? '')![1]!
      const line = splitter.line + before.split(/\r\n?|\n/).length - 1
      throw new BadRecord(line, 'This is not UTF-8. Save the file as UTF-8.')
    }
  }
  for await (const bytes of input) yield splitter.take(decode(bytes))
  yield splitter.take(decode())
  splitter.end()
}
