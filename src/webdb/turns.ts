/** Runs the work for one name in the order in which it was asked for. */
export class Turns {
  private readonly last = new Map<string, Promise<unknown>>()

  take<T>(name: string, work: () => Promise<T>): Promise<T> {
    const turn = (this.last.get(name) ?? Promise.resolve()).then(work)
    const forget = (): void => void (this.last.get(name) === ended && this.last.delete(name))
    const ended: Promise<void> = turn.then(forget, forget)
    this.last.set(name, ended)
    return turn
  }
}

const shared = new Turns()

/** A turn among all the WebDBs of this program. */
export function inSharedTurn<T>(name: string[], work: () => Promise<T>): Promise<T> {
  return shared.take(JSON.stringify(name), work)
}

interface Locks {
  request<T>(name: string, work: () => Promise<T>): Promise<T>
}

/** The same, and among a browser's tabs too. The others wait, so it is for brief work only. */
export function inTurnOfAllTabs<T>(name: string[], work: () => Promise<T>): Promise<T> {
  const locks = (globalThis as { navigator?: { locks?: Locks } }).navigator?.locks
  return inSharedTurn(
    name,
    () => locks?.request(`taladb-webdb ${JSON.stringify(name)}`, work) ?? work(),
  )
}
