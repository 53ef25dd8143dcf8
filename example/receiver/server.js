import { createApp } from './app.js'
import { openStore } from './store.js'

const {
  SIGNING_SECRET,
  TOKEN,
  ALLOWED_ORIGINS = '',
  DATABASE = 'receiver.db',
  HOST = '127.0.0.1',
  PORT = '3000',
} = process.env

if (!SIGNING_SECRET || !TOKEN) {
  console.error('Set SIGNING_SECRET and TOKEN. README.md shows how to make them.')
  process.exit(1)
}

const app = createApp({
  store: openStore(DATABASE),
  signingSecret: SIGNING_SECRET,
  token: TOKEN,
  allowedOrigins: ALLOWED_ORIGINS.split(/[\s,]+/).filter(Boolean),
})
const server = app.listen(Number(PORT), HOST, (error) => {
  if (error) throw error
  const { address, port } = server.address()
  console.log(`Listening on ${address}:${port}`)
})
