// The files under one folder. No symbolic link inside it is followed, wherever it points.

import { randomUUID } from 'node:crypto'
import { constants, type BigIntStats, type Stats } from 'node:fs'
import { access, lstat, mkdir, open, readdir, rename, rm, unlink } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { TalaDBError } from 'taladb'
import { MAX_FILE_BYTES, tooLarge } from '../../records'
import { notFound, textOf } from '../files'
import { MANIFEST } from '../manifest'

const STATS_AT_ONCE = 64
/** SQLite's side files are here because a database inside the folder would wake itself for ever. */
const IGNORED = /\/(\.git|node_modules)(\/|$)|\/\.taladb-[^/]*\.tmp$|-(wal|shm)$/i

export function isIgnored(path: string): boolean {
  return IGNORED.test(path) || path === MANIFEST
}

export function isAbsent(error: unknown): boolean {
  return /^(ENOENT|ENOTDIR)$/.test(String((error as NodeJS.ErrnoException).code))
}

/** What walks have come upon. Paths start with a slash, and the top folder's is empty. */
export class Findings {
  readonly files = new Map<string, string>()
  readonly unreadable = new Map<string, unknown>()
}

export class Disk {
  constructor(readonly root: string) {}

  /** Adds the file at `path`, or all under it. `enter` is called before a folder is listed. */
  async walk(path: string, found: Findings, enter?: (folder: string) => void): Promise<void> {
    const pending = [path]
    const visit = async (next: string): Promise<void> => {
      try {
        const stats = next === '' ? undefined : await lstat(this.root + next, { bigint: true })
        if (stats?.isFile()) found.files.set(next, stampOf(stats))
        if (stats && !stats.isDirectory()) return
        enter?.(next)
        for (const name of await readdir(this.root + next))
          if (!isIgnored(`${next}/${name}`)) pending.push(`${next}/${name}`)
      } catch (error) {
        if (next === '' || !isAbsent(error)) found.unreadable.set(next, error)
      }
    }
    while (pending.length > 0) await Promise.all(pending.splice(-STATS_AT_ONCE).map(visit))
  }

  async read(path: string): Promise<string> {
    // Without O_NONBLOCK, opening a FIFO waits for a writer.
    const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK
    const { place, stats } = await this.locate(path)
    if (!stats) throw notFound(path)
    if (stats.size > MAX_FILE_BYTES) throw tooLarge()
    const file = await open(place, flags)
    try {
      return textOf(await file.readFile())
    } finally {
      await file.close()
    }
  }

  /** A reader, or a crash, sees the old text or the new and nothing between. */
  async write(path: string, text: string): Promise<void> {
    const { place, stats } = await this.locate(path, true)
    if (stats) await checkWritable(place, stats)
    const draft = join(dirname(place), `.taladb-${randomUUID()}.tmp`)
    const file = await open(draft, 'wx')
    try {
      try {
        if (stats) await file.chmod(stats.mode & 0o777)
        await file.writeFile(text)
        await file.sync()
      } finally {
        await file.close()
      }
      await rename(draft, place)
    } catch (error) {
      await rm(draft, { force: true })
      throw error
    }
  }

  async remove(path: string): Promise<void> {
    const { place, stats } = await this.locate(path)
    if (stats) await checkWritable(place, stats)
    await unlink(place)
  }

  /** Goes down to a plain file, or to where one could be, and refuses anything else on the way. */
  private async locate(path: string, makesFolders = false) {
    const names = path.split('/').slice(1)
    let place = this.root
    let stats
    for (const [at, name] of names.entries()) {
      place = join(place, name)
      const isLast = at === names.length - 1
      stats = await lstat(place).catch((error: Error) =>
        isAbsent(error) ? undefined : Promise.reject(error),
      )
      if (stats && (isLast ? !stats.isFile() : stats.isSymbolicLink()))
        throw new TalaDBError(
          'INVALID_DOCUMENT',
          `${JSON.stringify(path)} is not a plain file inside the folder. Symbolic links are not followed.`,
        )
      if (!stats && !isLast && makesFolders) await mkdir(place, { recursive: true })
    }
    return { place, stats }
  }
}

/** Renaming and unlinking ask only for the folder's permission, and the superuser is asked for none. */
async function checkWritable(place: string, { mode }: Stats): Promise<void> {
  const isDenied = await access(place, constants.W_OK).then(
    () => false,
    (error) => !isAbsent(error),
  )
  if (isDenied || (mode & 0o222) === 0)
    throw new TalaDBError('READ_ONLY', `${place} is read-only. Change its permissions first.`)
}

/** The change time shows an edit that put the modification time back, and a change of permissions. */
function stampOf({ size, mtimeNs, ctimeNs, ino }: BigIntStats): string {
  return [size, mtimeNs, ctimeNs, ino].map((part) => part.toString(36)).join(':')
}
