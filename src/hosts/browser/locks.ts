export interface Hold {
  /** Gives false if the wait for the lock was aborted. */
  taken: Promise<boolean>
  freed: Promise<unknown>
}

/** Waits for a lock, and holds it until `signal` aborts. */
export function holdLock(name: string, signal: AbortSignal): Hold {
  let freed!: Promise<unknown>
  const taken = new Promise<boolean>((resolve, reject) => {
    const hold = (): Promise<unknown> | undefined => {
      resolve(true)
      if (signal.aborted) return undefined
      return new Promise((free) => signal.addEventListener('abort', free))
    }
    freed = navigator.locks
      .request(name, { signal }, hold)
      .catch((error: Error) => (signal.aborted ? resolve(false) : reject(error)))
  })
  return { taken, freed }
}
