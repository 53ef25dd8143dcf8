// An archive in memory, of the shape that WebDB asks for.

export function failure(name: string): Error {
  return Object.assign(new Error(`A staged ${name}`), { name })
}

export class MemoryArchive {
  files = new Map<string, string>()
  log: { path: string; version: number; type: string }[] = []
  isOwner = true
  /** Gives the error with which a call, for this path if it has one, is to fail. */
  fails: (path?: string) => Error | undefined = () => undefined
  reads: string[] = []
  downloads: string[] = []
  commits = 0
  streams = new Set<Record<string, (event: { path: string }) => void>>()

  constructor(
    public url: string,
    files: Record<string, unknown> = {},
  ) {
    for (const [path, content] of Object.entries(files)) this.set(path, content)
  }

  /** A change made by someone else. A string is the file's text, and `undefined` deletes it. */
  set(path: string, content: unknown) {
    if (content === undefined) this.files.delete(path)
    else this.files.set(path, typeof content === 'string' ? content : JSON.stringify(content))
    const type = content === undefined ? 'del' : 'change'
    this.log.push({ path, version: this.log.length + 1, type })
    this.emit('changed', path)
  }

  json(path: string) {
    const text = this.files.get(path)
    return text && JSON.parse(text)
  }

  emit(type: string, path: string) {
    for (const listeners of this.streams) listeners[type]?.({ path })
  }

  async getInfo() {
    this.check()
    return { version: this.log.length, isOwner: this.isOwner }
  }

  async history({ start, end }: { start: number; end: number }) {
    return this.log.slice(start - 1, end - 1)
  }

  async readFile(path: string) {
    this.check(path)
    this.reads.push(path)
    if (!this.files.has(path)) throw failure('NotFoundError')
    return this.files.get(path)
  }

  async writeFile(path: string, text: string) {
    this.check(path)
    this.set(path, text)
  }

  async unlink(path: string) {
    this.set(path, undefined)
  }

  async commit() {
    this.commits++
  }

  async readdir() {
    const names = [...this.files.keys()].map((path) => path.slice(1))
    const folders = names.filter((name) => name.includes('/')).map((name) => name.split('/')[0])
    return [...new Set([...folders, ...names])]
  }

  async download(path: string) {
    this.downloads.push(path)
  }

  createFileActivityStream() {
    const listeners: Record<string, (event: { path: string }) => void> = {}
    this.streams.add(listeners)
    return {
      addEventListener: (type: string, listener: any) => (listeners[type] = listener),
      close: () => this.streams.delete(listeners),
    }
  }

  private check(path?: string) {
    const error = this.fails(path)
    if (error) throw error
  }
}

/** A class for the option `DatArchive`, which opens these archives by their URLs. */
export function opening(...archives: MemoryArchive[]) {
  return function DatArchive(url: string) {
    return archives.find((archive) => archive.url === url)
  }
}
