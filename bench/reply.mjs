import assert from 'node:assert/strict'
import { once } from 'node:events'

/** Sends a child process the message, if there is one, and gives its next message. */
export async function reply(child, message) {
  if (message) child.send(message)
  const stop = new AbortController()
  const exit = once(child, 'exit', stop).then(() => assert.fail('A child process ended early.'))
  const [answer] = await Promise.race([once(child, 'message'), exit])
  stop.abort()
  return answer
}
