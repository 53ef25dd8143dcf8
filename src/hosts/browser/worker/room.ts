// Keeps a database usable when the quota is full. Every commit, a delete too, needs room in the log,
// and the log starts again only once all of it has been copied into the main file. So the main file
// grows before a commit is accepted, and the log is copied early when it cannot grow.
import { type Commits, type HeldFile, PAGE_BYTES } from './file'

/** What the main file keeps for the commits that free space, and what the log keeps ahead. */
const SPARE_BYTES = 256 * 1024

/** Files grow in steps, so that most commits need no call of the browser's. */
const withSpare = (bytes: number): number => (Math.ceil(bytes / SPARE_BYTES) + 1) * SPARE_BYTES

export class Room {
  /** The next commit holds a write that may not use the spare room. */
  isFilling = false
  /** The log must be copied before more is written. */
  needsCheckpoint = false

  /** Watches over the log of the database whose main file this is. */
  commitsTo(main: HeldFile): Commits {
    let committed = Infinity
    return {
      admit: (pages) => {
        const size = pages * PAGE_BYTES
        const needsSpare = this.isFilling && size > committed
        if (!main.reserve(withSpare(size)) && (needsSpare || !main.reserve(size))) {
          throw new DOMException('The file cannot grow.', 'QuotaExceededError')
        }
        committed = size
      },
      written: (log, end) => {
        this.needsCheckpoint ||= !log.reserve(withSpare(end))
      },
    }
  }
}
