const { platform } = globalThis

const callbacks = new Map()
let lastId = 0

platform.onTimer = (id) => {
  // A timer may be cleared after it has joined the queue of tasks.
  const callback = callbacks.get(id)
  callbacks.delete(id)
  callback?.()
}

globalThis.setTimeout = (callback, delayMs, ...args) => {
  callbacks.set(++lastId, () => callback(...args))
  platform.setTimer(lastId, Math.min(Math.max(Number(delayMs) || 0, 0), 2 ** 31))
  return lastId
}

globalThis.clearTimeout = (id) => {
  if (callbacks.delete(id)) platform.clearTimer(id)
}
