import { existsSync } from 'node:fs'
import { rejects } from '../suite/harness/assert'
import type { Context } from '../suite/harness/case'
import { flushed } from '../suite/harness/channel'
import { times } from '../suite/harness/documents'
import { testsOnNode } from '../support/node-host'
import { startTlsServer } from '../support/tls'

const test = testsOnNode()

/** Writes once, and gives the error with which the event was kept. */
async function faultOf(t: Context, block: object, name?: string) {
  const db = await t.open({ sync: { enabled: true, retries: 0, ...block } }, name)
  await db.collection('notes').insert({})
  await t.until(() => db.sync.status().state === 'waiting', 'the failure')
  expect(db.sync.status()).toMatchObject({ pending: 1, failed: 0 })
  return db.sync.status().lastError
}

test('sync trusts ca_certificate, and sends a collection on one connection', async (t) => {
  const { endpoint, authority, seen } = await startTlsServer(t)
  const db = await t.open({ sync: { enabled: true, endpoint, ca_certificate: authority } })
  await db.collection('notes').insertMany(times(50, () => ({})))
  await flushed(db.sync)
  expect(seen).toEqual({ connections: 1, requests: 50 })
})

test('an unknown authority gets nothing until an open trusts it', async (t) => {
  const [{ endpoint, authority, seen }, name] = [await startTlsServer(t), t.path()]
  expect(await faultOf(t, { endpoint }, name)).toMatch(/UnknownIssuer/)
  expect(seen.requests).toBe(0)
  const db = await t.open({ sync: { enabled: true, endpoint, ca_certificate: authority } }, name)
  await flushed(db.sync)
  expect(await faultOf(t, { endpoint }, name)).toMatch(/UnknownIssuer/)
  expect(seen.requests).toBe(1)
})

test('a certificate for another name gets nothing', async (t) => {
  const { endpoint, authority, seen } = await startTlsServer(t, 'DNS:other.test')
  expect(await faultOf(t, { endpoint, ca_certificate: authority })).toMatch(/not valid for name/)
  expect(seen.requests).toBe(0)
})

test('a ca_certificate that is not PEM is refused, and no file is made', async (t) => {
  const endpoint = (await t.inbox()).url
  const damaged = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----'
  for (const ca_certificate of ['./ca.pem', damaged]) {
    const [name, sync] = [t.path(), { enabled: true, endpoint, ca_certificate }]
    await rejects(t.open({ sync }, name), 'INVALID_CONFIG', 'ca_certificate')
    expect(existsSync(name)).toBe(false)
  }
})
