import { TalaDBError } from 'taladb'

function closed(): TalaDBError {
  return new TalaDBError('DATABASE_CLOSED', 'The WebDB was closed before its source had answered.')
}

/** Ends the waits for sources when a WebDB closes, since they may never answer. */
export class Cutoff {
  isCut = false
  private readonly waits = new Set<(error: Error) => void>()

  race<T>(start: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.isCut) throw closed()
      this.waits.add(reject)
      void start()
        .then(resolve, reject)
        .then(() => this.waits.delete(reject))
    })
  }

  cut(): void {
    this.isCut = true
    this.waits.forEach((reject) => reject(closed()))
  }
}
