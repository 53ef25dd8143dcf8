import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

/**
 * Starts a backend on loopback that keeps a copy of every document that the webhook reports.
 * `stop` and `start` play an outage: the port, the copy and the keys already seen survive it.
 */
export async function startReceiver() {
  const collections = new Map()
  const seen = new Set()
  const counts = { POST: 0, PUT: 0, DELETE: 0, duplicates: 0 }

  /** The copy of one collection, as a Map from id to document. */
  function copyOf(name) {
    if (!collections.has(name)) collections.set(name, new Map())
    return collections.get(name)
  }

  function apply(method, key, event) {
    if (!['POST', 'PUT', 'DELETE'].includes(method)) return 405
    if (!key || typeof event?.collection !== 'string' || typeof event.id !== 'string') return 400
    // An event comes again when its reply was lost, or the writer died before noting the reply.
    if (seen.has(key)) {
      counts.duplicates++
      return 204
    }
    seen.add(key)
    counts[method]++
    if (method === 'DELETE') copyOf(event.collection).delete(event.id)
    else copyOf(event.collection).set(event.id, event.document)
    return 204
  }

  const server = createServer(async (request, response) => {
    const event = await json(request).catch(() => null)
    response.writeHead(apply(request.method, request.headers['idempotency-key'], event)).end()
  })
  let port = 0

  async function start() {
    await once(server.listen(port, '127.0.0.1'), 'listening')
    port = server.address().port
  }

  async function stop() {
    const closed = new Promise((resolve) => server.close(resolve))
    server.closeAllConnections()
    await closed
  }

  await start()
  return { url: `http://127.0.0.1:${port}/taladb`, counts, copyOf, start, stop }
}
