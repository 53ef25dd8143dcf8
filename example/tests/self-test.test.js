import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { afterEach, expect, jest, test } from '@jest/globals'
import { render, screen, waitFor } from '@testing-library/react-native'
import { cases } from '../../tests/suite'
import { App } from '../src/App'

// The whole suite runs on this engine elsewhere. These tests are about the way to the verdict.
jest.mock('../../tests/suite', () => {
  const suite = jest.requireActual('../../tests/suite')
  const overHttp = jest.requireActual('../../tests/suite/webhook/wire').default
  return { ...suite, cases: [suite.cases[0], overHttp[0]] }
})
jest.mock('../src/settings', () => ({ selfTestAtLaunch: true }))

let server

async function startServer(...args) {
  server = spawn(process.execPath, [require.resolve('../self-test-server.mjs'), ...args], {
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const run = { output: '', code: undefined }
  server.stdout.on('data', (chunk) => (run.output += chunk))
  server.on('close', (code) => (run.code = code))
  await once(server.stdout, 'data')
  return run
}

const ended = (run) => waitFor(() => expect(run.code).toBeDefined(), { timeout: 50_000 })

afterEach(() => void server.kill())

test('the self-test starts by itself, and its server exits with 0', async () => {
  const run = await startServer()
  await render(<App />)
  await ended(run)

  expect(run.output).toMatch(/Insert 10,000[^]*2 of 2 cases passed/)
  expect(run.code).toBe(0)
  expect(screen.getByText('2 passed, 0 failed')).toBeOnTheScreen()
  expect(screen.getByText('Find 100 by index')).toBeOnTheScreen()
})

test('a failed case is shown, and the server exits with 1', async () => {
  jest.spyOn(cases[0], 'run').mockRejectedValue(new Error('Wrong answer'))
  const run = await startServer()
  await render(<App />)
  await ended(run)

  expect(run.output).toMatch(/FAIL[^]*Wrong answer[^]*1 of 2 cases passed/)
  expect(run.code).toBe(1)
  expect(screen.getByText(/Wrong answer/)).toBeOnTheScreen()
})

test('the server exits with 1 when the app stays silent', async () => {
  const run = await startServer('--timeout', '0.2')
  await ended(run)
  expect(run).toEqual({ code: 1, output: expect.stringContaining('said nothing') })
})
