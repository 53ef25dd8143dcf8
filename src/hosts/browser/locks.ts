/** Resolves, once the lock is held, to a function that frees it. */
export function takeLock(name: string, signal?: AbortSignal): Promise<() => Promise<void>> {
  return new Promise((resolve, reject) => {
    const held: Promise<void> = navigator.locks
      .request(name, { signal }, () => new Promise<void>((free) => resolve(() => (free(), held))))
      .catch(reject)
  })
}
