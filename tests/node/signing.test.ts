import { randomBytes } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { Webhook } from 'standardwebhooks'
import { lacks, rejects } from '../suite/harness/assert'
import { CHANNELS, wire } from '../suite/harness/channel'
import { testsOnNode } from '../support/node-host'

const test = testsOnNode()
const newSecret = () => `whsec_${randomBytes(32).toString('base64')}`

for (const channel of CHANNELS) {
  for (const batch of [undefined, {}]) {
    test(`standardwebhooks verifies ${channel} ${batch ? 'batches' : 'events'}`, async (t) => {
      const signing_secret = newSecret()
      const w = await wire(t, channel, { signing_secret, batch })
      await w.notes.insert({ text: 'naïve 🙂 "quoted"\n' })
      await w.notes.deleteOne({})
      await w.flush()
      const events = (await w.inbox.requests()).flatMap(({ text, headers }) => {
        expect(headers['webhook-id']).toBe(headers['idempotency-key'])
        expect(() => new Webhook(newSecret()).verify(text, headers)).toThrow('No matching')
        const body: any = new Webhook(signing_secret).verify(text, headers)
        return batch ? body.events : [body]
      })
      expect(events.map((event) => event.op ?? event._taladb_event)).toEqual(['insert', 'delete'])
      await w.db.close()
      lacks(readFileSync(w.name, 'latin1'), signing_secret.slice('whsec_'.length))
    })
  }

  test(`a ${channel} secret that is not base64 is refused without being quoted`, async (t) => {
    const opened = wire(t, channel, { signing_secret: 'not base64!' })
    lacks((await rejects(opened, 'INVALID_CONFIG', 'signing_secret')).message, 'not base64!')
  })
}
