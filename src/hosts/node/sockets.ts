// A request under way keeps a process alive, so a backlog would never let a script end. `fetch` has
// no option for that, but Node's tells which socket each request goes out on.

import { subscribe } from 'node:diagnostics_channel'
import type { TLSSocket } from 'node:tls'

const keys = new Set<string>()
const loosened = new WeakSet<TLSSocket>()
let isListening = false

function onRequest(message: unknown): void {
  const { headers, socket } = message as { headers: string; socket: TLSSocket }
  // With HTTP/2, the app's own requests may share the socket.
  if (socket.alpnProtocol === 'h2') return
  if (keys.has(/^idempotency-key: (\S+)/im.exec(headers)?.[1] ?? '')) loosened.add(socket.unref())
  else if (loosened.delete(socket)) socket.ref()
}

export function inBackground(key: string): () => void {
  if (!isListening) subscribe('undici:client:sendHeaders', onRequest)
  isListening = true
  keys.add(key)
  return () => void keys.delete(key)
}
