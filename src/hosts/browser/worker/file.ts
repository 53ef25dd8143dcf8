// One file that the worker holds open. A call of the browser's costs far more than a page's copy,
// so writes that lie side by side are gathered into one.
import { isNamed } from './folder'

export const PAGE_BYTES = 4096
const WINDOW_BYTES = 512 * 1024
const FRAME_HEADER_BYTES = 24

type Run = [start: number, end: number]

export interface Commits {
  /** Is told the database's size in pages before a commit is written. It throws to refuse it. */
  admit(pages: number): void
  /** Is told where the log ends after it. */
  written(log: HeldFile, end: number): void
}

export class HeldFile {
  /** Stands for the file from `windowAt` on, where `runs` say that it has been written. */
  private readonly window = new Uint8Array(WINDOW_BYTES)
  private windowAt = 0
  private runs: Run[] = []
  private awaitsLastPage = false

  /** Only a write-ahead log has `commits`. SQLite need not flush one, so a commit is recognised. */
  constructor(
    private readonly handle: FileSystemSyncAccessHandle,
    private readonly commits?: Commits,
  ) {}

  size(): number {
    return Math.max(this.handle.getSize(), ...this.runs.map(([, end]) => end))
  }

  read(into: Uint8Array, at: number): number {
    if (this.runs.some(([, end]) => end > at)) this.drain()
    return this.handle.read(into, { at })
  }

  write(bytes: Uint8Array, at: number): void {
    const end = at + bytes.length
    if (at < this.windowAt || end > this.windowAt + WINDOW_BYTES) {
      this.drainOrDiscard()
      // A frame's header may be written after its page, or before.
      this.windowAt = at - FRAME_HEADER_BYTES
    }
    this.window.set(bytes, at - this.windowAt)
    const [, runEnd] = this.addRun([at, end])

    // The header of a commit's last frame has the database's size where the others have zeros.
    const isHeader = this.commits && bytes.length === FRAME_HEADER_BYTES
    const pages = isHeader ? new DataView(bytes.buffer, bytes.byteOffset).getUint32(4) : 0
    if (pages === 0 && !this.awaitsLastPage) return
    this.awaitsLastPage = false
    this.drainOrDiscard(pages)
    this.awaitsLastPage = pages > 0 && runEnd === end
    if (!this.awaitsLastPage) this.commits?.written(this, runEnd)
  }

  /** Takes the quota for a file of this size, and tells whether there was enough. */
  reserve(size: number): boolean {
    return size <= this.size() || this.resize(size)
  }

  truncate(size: number): void {
    this.runs = this.runs.filter(([start]) => start < size)
    this.drainOrDiscard()
    // Chromium may want quota even to shrink a file. A tail that stays is never read.
    if (size > 0) this.resize(size)
    else if (this.size() > 0) this.handle.truncate(0)
  }

  flush(): void {
    this.drainOrDiscard()
    this.handle.flush()
  }

  /** Whatever is still gathered belongs to no commit. */
  close(): void {
    this.handle.close()
  }

  private resize(size: number): boolean {
    try {
      this.handle.truncate(size)
      return true
    } catch (error) {
      if (isNamed(error, 'QuotaExceededError')) return false
      throw error
    }
  }

  private addRun(added: Run): Run {
    this.runs = this.runs.filter(([start, end]) => {
      if (end < added[0] || start > added[1]) return true
      added = [Math.min(start, added[0]), Math.max(end, added[1])]
      return false
    })
    this.runs.push(added)
    return added
  }

  /** After a failed read SQLite may carry on, so a failure here keeps what is gathered. */
  private drain(): void {
    for (const [at, end] of this.runs) {
      const bytes = this.window.subarray(at - this.windowAt, end - this.windowAt)
      if (this.handle.write(bytes, { at }) !== bytes.length) {
        throw new DOMException('The write was cut short.', 'QuotaExceededError')
      }
    }
    this.runs = []
  }

  /** After a failed write SQLite gives up all that it has not committed, gathered bytes included. */
  private drainOrDiscard(committedPages = 0): void {
    try {
      if (committedPages > 0) this.commits?.admit(committedPages)
      this.drain()
    } finally {
      this.runs = []
    }
  }
}
