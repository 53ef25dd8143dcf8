import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'
import { StepFailed } from '../../scripts/shell.mjs'

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
]

function findChromium() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium'))
  const found = process.env.CHROMIUM ?? onPath.find(existsSync)
  if (found) return found
  throw new StepFailed('Chromium is missing. Run "apt-get install chromium", or set CHROMIUM.')
}

/** With a profile on disk, since a private window keeps its files in memory. */
export function launch(profile, options) {
  const settings = { executablePath: findChromium(), args: FLAGS, ...options }
  return chromium.launchPersistentContext(profile, settings)
}
