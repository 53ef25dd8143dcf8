/** Work under way, which closing or unindexing must wait for. */
export class Pending {
  private readonly origins = new Map<Promise<unknown>, string | undefined>()

  /** Work without an origin may concern any source. */
  add<T>(work: Promise<T>, origin?: string): Promise<T> {
    const forget = (): void => void this.origins.delete(ended)
    const ended: Promise<void> = work.then(forget, forget)
    this.origins.set(ended, origin)
    return work
  }

  /** Resolves when what has been added so far has ended, for one source or for all. */
  async ended(origin?: string): Promise<void> {
    const due = [...this.origins].filter(([, its]) => !origin || !its || its === origin)
    await Promise.all(due.map(([ended]) => ended))
  }

  /** Also waits for what is added meanwhile. */
  async idle(): Promise<void> {
    while (this.origins.size > 0) await this.ended()
  }
}
