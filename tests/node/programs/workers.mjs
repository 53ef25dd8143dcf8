// Runs worker threads, one after another, that each end while they hold a handle and have a request
// open. The main thread then delivers what they left and prints the number of documents.
import { once } from 'node:events'
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads'
import { openDB } from 'taladb'

const input = isMainThread ? JSON.parse(process.argv[2]) : workerData
const { name, webhook, ending, workers, mainHoldsFile } = input

if (isMainThread) {
  const held = mainHoldsFile ? await openDB(name) : undefined
  for (let started = 0; started < workers; started++) {
    const worker = new Worker(new URL(import.meta.url), { workerData: input })
    const exited = new Promise((resolve) => worker.on('exit', resolve))
    await once(worker, 'message')
    if (ending === 'terminate') void worker.terminate()
    await exited
  }
  const db = await openDB(name, { webhook })
  if (!(await db.flushWebhook(15_000))) throw new Error('The backlog was not delivered.')
  console.log(await db.collection('notes').count())
  await Promise.all([db.close(), held?.close()])
} else {
  const sending = new EventTarget()
  const fetch = () => {
    sending.dispatchEvent(new Event('request'))
    return new Promise(() => {})
  }
  const requested = once(sending, 'request')
  const db = await openDB(name, { webhook: { ...webhook, fetch } })
  await Promise.all([db.collection('notes').insert({}), requested])

  // These answers will find their thread gone.
  for (let n = 0; n < 200; n++) {
    void db.collection('_scratch').insert({ n })
    void db.collection('_scratch').find()
  }
  parentPort.postMessage('ready')
  if (ending === 'exit') process.exit()
  setInterval(() => {}, 1000)
}
