import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'

/**
 * Starts the host (host/main.cpp), in which each `startApp` loads the bundle in a new JS runtime.
 * If the process dies, everything awaited from it rejects.
 */
export function startHost({ program, bundle, folder }) {
  const child = spawn(program, [bundle, folder], { stdio: ['pipe', 'pipe', 'inherit'] })
  const apps = new Map()
  const awaited = new Map()
  let lastId = 0
  let ended

  const closed = once(child, 'close').then(([code, signal]) => {
    ended = new Error(`The host ended with ${signal ?? `exit code ${code}`}.`)
    for (const { reject } of awaited.values()) reject(ended)
    return code
  })
  // Writing to a dead host fails, and `closed` says why it died.
  child.stdin.on('error', () => {})

  function ask(command, answerKey) {
    if (ended) return Promise.reject(ended)
    child.stdin.write(`${command}\n`)
    return new Promise((resolve, reject) => awaited.set(answerKey, { resolve, reject }))
  }

  function settle(key, { result, error } = {}) {
    // Nothing is awaited after `close`.
    if (!awaited.has(key)) return
    const { resolve, reject } = awaited.get(key)
    awaited.delete(key)
    if (error) reject(Object.assign(new Error(), error))
    else resolve(result)
  }

  createInterface({ input: child.stdout }).on('line', (line) => {
    const [name] = line.split(' ', 1)
    if (line[name.length + 1] !== '{') return settle(line)
    const message = JSON.parse(line.slice(name.length))
    if ('notice' in message) apps.get(name).onNotice(message.notice)
    else settle(message.id, message)
  })

  return {
    pid: child.pid,

    startApp({ withModule = true, onNotice = () => {} } = {}) {
      const name = `app${apps.size + 1}`
      apps.set(name, { onNotice })
      child.stdin.write(`${withModule ? 'start' : 'start-without-module'} ${name}\n`)
      return {
        name,
        /** Calls a method that the bundle serves. Never settles if the app goes first. */
        call(method, ...args) {
          const id = ++lastId
          return ask(`post ${name} ${JSON.stringify({ id, method, args })}`, id)
        },
        invalidate: () => ask(`invalidate ${name}`, `${name} invalidate`),
        destroy: () => ask(`destroy ${name}`, `${name} destroy`),
      }
    },

    /** Destroys every app, and rejects unless the process then ends cleanly. */
    async close() {
      awaited.clear()
      child.stdin.end()
      if ((await closed) !== 0) throw ended
    },

    kill: () => child.kill('SIGKILL'),
  }
}
