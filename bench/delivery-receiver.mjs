// The delivery benchmark's backend. It answers each message with what it has taken since the last.
import { createServer } from 'node:http'

let taken = { events: 0, bytes: 0 }

const server = createServer((request, response) => {
  const chunks = []
  request.on('data', (chunk) => chunks.push(chunk))
  request.on('end', () => {
    const body = Buffer.concat(chunks)
    taken.events += JSON.parse(body).events?.length ?? 1
    taken.bytes += body.length
    response.writeHead(204).end()
  })
})
server.listen(0, '127.0.0.1', () => process.send(server.address().port))
process.on('message', () => {
  process.send(taken)
  taken = { events: 0, bytes: 0 }
})
process.on('disconnect', () => process.exit())
