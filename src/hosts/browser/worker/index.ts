// The worker's entry point. messages.ts describes what it is told.
import type { ToWorker } from '../messages'
import { Server } from './server'

let server: Promise<Server>
let lastTurn: Promise<unknown> = Promise.resolve()

self.onmessage = ({ data }: MessageEvent<ToWorker>) => {
  if ('wasm' in data) {
    server = Server.start(data.wasm, data.name, (message) => self.postMessage(message))
    // A rejection would not reach the page, where an uncaught error does.
    server.catch(reportError)
  } else {
    lastTurn = lastTurn.then(async () => (await server).receive(data))
  }
}
