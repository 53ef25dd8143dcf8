// One file that the worker holds open. A call of the browser's costs far more than a page's copy,
// so writes that lie side by side are gathered into one.

const WINDOW_BYTES = 512 * 1024
const FRAME_HEADER_BYTES = 24

type Run = [start: number, end: number]

export class HeldFile {
  /** Stands for the file from `windowAt` on, where `runs` say that it has been written. */
  private readonly window = new Uint8Array(WINDOW_BYTES)
  private windowAt = 0
  private runs: Run[] = []
  private awaitsLastPage = false

  /** SQLite need not flush a write-ahead log when it commits, so there a commit is recognised. */
  constructor(
    private readonly handle: FileSystemSyncAccessHandle,
    private readonly isWriteAheadLog: boolean,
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
    const isLastHeader =
      this.isWriteAheadLog &&
      bytes.length === FRAME_HEADER_BYTES &&
      bytes.subarray(4, 8).some(Boolean)
    const commits = isLastHeader || this.awaitsLastPage
    this.awaitsLastPage = isLastHeader && runEnd === end
    if (commits) this.drainOrDiscard()
  }

  truncate(size: number): void {
    this.runs = this.runs.filter(([start]) => start < size)
    this.drainOrDiscard()
    this.handle.truncate(size)
  }

  flush(): void {
    this.drainOrDiscard()
    this.handle.flush()
  }

  /** Whatever is still gathered belongs to no commit. */
  close(): void {
    this.handle.close()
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
  private drainOrDiscard(): void {
    try {
      this.drain()
    } finally {
      this.runs = []
    }
  }
}
