export function warn(message: string, ...details: unknown[]): void {
  console.warn(`TalaDB: ${message}`, ...details)
}

/** Calls an app's listener. One that throws must not keep the others from being called. */
export function notify<T>(listener: (value: T) => void, value: T): void {
  try {
    listener(value)
  } catch (error) {
    warn('A listener threw.', error)
  }
}
