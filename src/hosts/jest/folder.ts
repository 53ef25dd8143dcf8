import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { createHash } from 'node:crypto'
import { join, posix } from 'node:path'

// SQLite's own in-memory databases have no write-ahead log, so a read would wait for a transaction.
const PARENT = existsSync('/dev/shm') ? '/dev/shm' : tmpdir()

/** Where one test file's databases lie. It is made at the first use. */
export class Folder {
  private path: string | undefined

  /** Every name lands in here, an absolute path too, so that no test touches a real database. */
  locate(name: string): string {
    this.path ??= mkdtempSync(join(PARENT, 'taladb-jest-'))
    const normal = posix.normalize(name)
    const digest = createHash('sha256').update(normal).digest('hex').slice(0, 16)
    return join(this.path, `${digest}-${normal.replace(/[^\w.]/g, '_').slice(-64)}`)
  }

  /** Returns a function that restores the files. Call both only while every database is closed. */
  save(): () => void {
    const saved = new Map(this.files().map((file) => [file, readFileSync(file)]))
    return () => {
      for (const file of this.files()) rmSync(file)
      for (const [file, content] of saved) writeFileSync(file, content)
    }
  }

  remove(): void {
    if (this.path) rmSync(this.path, { recursive: true })
    this.path = undefined
  }

  private files(): string[] {
    const { path } = this
    return path ? readdirSync(path).map((name) => join(path, name)) : []
  }
}
