import { expect, test } from '@jest/globals'
import { fireEvent, screen } from '@testing-library/react-native'
import { badge, press, startApp, write } from './app'

async function workOffline(on) {
  await press('Delivery', 'tab')
  await fireEvent(screen.getByLabelText('Work offline'), 'valueChange', on)
  await press('Notes', 'tab')
}

async function startWithRefusedNote() {
  const backend = await startApp()
  backend.status = 422
  await write('Unwelcome')
  await badge('1 refused')
  await press('Delivery: 1 refused')
  await screen.findByText('New note refused with HTTP 422')
  backend.status = 200
  return backend
}

test('changes made offline wait, and go when the switch is turned back', async () => {
  const backend = await startApp()
  await workOffline(true)
  await write('On the plane')
  await badge('Offline · 1 waiting')
  await screen.findByText('Not sent yet')
  expect(backend.requests).toEqual([])

  await workOffline(false)
  await badge('All sent')
  await screen.findByRole('button', { name: 'Edit On the plane' })
  expect(backend.requests).toMatchObject([{ document: { title: 'On the plane' } }])
})

test('a change outlasts an outage', async () => {
  const backend = await startApp()
  backend.status = 503
  await write('Patient')
  await badge('1 waiting')
  await press('Delivery', 'tab')
  await screen.findByText(/503/)

  backend.status = 200
  await press('Send now')
  await screen.findByLabelText('Sent: 1')
})

test('a refused change can be retried', async () => {
  const backend = await startWithRefusedNote()
  await press('Retry Unwelcome')
  await screen.findByLabelText('Sent: 1')
  await screen.findByText('Nothing refused')
  expect(backend.requests.map(({ method }) => method)).toEqual(['POST', 'POST'])
})

test('discarding a refused change keeps the note and sends nothing', async () => {
  const backend = await startWithRefusedNote()
  await press('Discard the change to Unwelcome')
  await badge('All sent')
  await press('Notes', 'tab')
  await screen.findByRole('button', { name: 'Edit Unwelcome' })
  expect(backend.requests).toHaveLength(1)
})

test('the badge tells of a rejected token', async () => {
  const backend = await startApp()
  backend.status = 401
  await write('Private')
  expect(await badge('Not authorised')).toBeOnTheScreen()
})
