// The backlog benchmark's backend. It fails any request that holds the document `stuck` until it
// is told to heal, and answers each message with the number of events that it has taken.
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

let healed = false
let taken = 0

const server = createServer(async (request, response) => {
  const { events } = await json(request)
  const fails = !healed && events.some(({ id }) => id === 'stuck')
  if (!fails) taken += events.length
  response.writeHead(fails ? 500 : 204).end()
})
server.listen(0, '127.0.0.1', () => process.send(server.address().port))
process.on('message', (message) => {
  healed ||= message === 'heal'
  process.send(taken)
})
process.on('disconnect', () => process.exit())
