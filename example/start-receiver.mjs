// Starts the backend with the token and secret that the app is bundled with. They are made on the
// first run and kept in .env.local, which Expo reads.
import { randomBytes } from 'node:crypto'
import { existsSync, writeFileSync } from 'node:fs'

const file = new URL('.env.local', import.meta.url)
if (!existsSync(file)) {
  const token = `EXPO_PUBLIC_TOKEN=${randomBytes(16).toString('hex')}`
  const secret = `EXPO_PUBLIC_SIGNING_SECRET=whsec_${randomBytes(32).toString('base64')}`
  writeFileSync(file, `${token}\n${secret}\n`, { mode: 0o600 })
}
process.loadEnvFile(file)
process.env.TOKEN = process.env.EXPO_PUBLIC_TOKEN ?? ''
process.env.SIGNING_SECRET = process.env.EXPO_PUBLIC_SIGNING_SECRET ?? ''
// Where "npm run web" serves the app.
process.env.ALLOWED_ORIGINS ??= 'http://localhost:8081'

await import('./receiver/server.js')
