import { expect, jest } from '@jest/globals'
import { fireEvent, render, screen, waitFor } from '@testing-library/react-native'
import { App } from '../src/App'

/** Starts the app against a mocked `fetch`, which answers with `backend.status`. */
export async function startApp() {
  const backend = { status: 200, requests: [] }
  jest.spyOn(globalThis, 'fetch').mockImplementation(async (url, { method, body }) => {
    backend.requests.push({ url, method, ...JSON.parse(body) })
    return { status: backend.status }
  })
  await render(<App />)
  await screen.findByText('No notes yet')
  return backend
}

export async function press(name, role = 'button') {
  await fireEvent.press(await screen.findByRole(role, { name }))
}

export function type(label, text) {
  return fireEvent.changeText(screen.getByLabelText(label), text)
}

export async function write(title, body = '') {
  await press('New note')
  await type('Title', title)
  await type('Text', body)
  await press('Save')
  await screen.findByText(title)
  await editorClosed()
}

export function badge(text) {
  return screen.findByRole('button', { name: `Delivery: ${text}` })
}

export function editorClosed() {
  return waitFor(() => expect(screen.queryByLabelText('Title')).toBeNull())
}
