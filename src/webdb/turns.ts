/** Runs the work for one name in the order in which it was asked for. */
export class Turns {
  private readonly last = new Map<string | symbol, Promise<unknown>>()

  take<T>(name: string | symbol, work: () => Promise<T>): Promise<T> {
    const turn = (this.last.get(name) ?? Promise.resolve()).then(work)
    const forget = (): void => void (this.last.get(name) === ended && this.last.delete(name))
    const ended: Promise<void> = turn.then(forget, forget)
    this.last.set(name, ended)
    return turn
  }

  /** Resolves when all that has been asked for so far has ended. */
  async idle(): Promise<void> {
    await Promise.all(this.last.values())
  }
}
