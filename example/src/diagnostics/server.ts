// The app's side of self-test-server.mjs.
import { Platform } from 'react-native'
import type { Timing } from './benchmark'
import type { Outcome } from './suite'

// Not the emulator's 10.0.2.2: TalaDB warns of http:// to other hosts, and cases count warnings.
const PORT = 8790
export const receiver = `http://127.0.0.1:${PORT + 1}`

type Report =
  | { kind: 'start'; platform: string }
  | ({ kind: 'case' } & Outcome)
  | { kind: 'end'; total: number; timings: Timing[] }
  | { kind: 'error'; error: string }

export async function report(message: Report): Promise<void> {
  const response = await fetch(`http://127.0.0.1:${PORT}`, {
    method: 'POST',
    body: JSON.stringify(message),
  })
  const answer = await response.text()
  if (!response.ok) throw new Error(`The self-test server answered ${response.status}: ${answer}`)
}

/** Tells the server that a run begins, trying once a second. */
export async function greet(attempts: number): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await report({ kind: 'start', platform: `${Platform.OS} ${Platform.Version}` })
    } catch (cause) {
      if (attempt < attempts) await new Promise((resolve) => setTimeout(resolve, 1000))
      else {
        throw new Error(
          `No server answers on port ${PORT}. Run "node self-test-server.mjs --stay", and for ` +
            `Android "adb reverse" of ports ${PORT} and ${PORT + 1}.`,
          { cause },
        )
      }
    }
  }
}
