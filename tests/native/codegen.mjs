import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { root, run } from '../../scripts/shell.mjs'

/** Runs one version's Codegen on our spec, as package.json configures it. Returns the output. */
export function generateSpecs(version) {
  const tools = join(root, 'build/native', `codegen-${version}`)
  if (!existsSync(join(tools, 'node_modules/.package-lock.json'))) {
    mkdirSync(tools, { recursive: true })
    const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']
    run('npm', ['install', '--prefix', tools, ...flags, `@react-native/codegen@${version}`])
  }
  const { codegenConfig } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  const library = join(tools, 'node_modules/@react-native/codegen/lib')
  const output = join(tools, 'output')
  rmSync(output, { recursive: true, force: true })
  mkdirSync(output)

  const schema = join(output, 'schema.json')
  const combine = join(library, 'cli/combine/combine-js-to-schema-cli.js')
  run(process.execPath, [combine, schema, codegenConfig.jsSrcsDir])
  const { generate } = createRequire(import.meta.url)(join(library, 'generators/RNCodegen.js'))
  for (const [platform, generator] of [
    ['android', 'modulesAndroid'],
    ['ios', 'modulesIOS'],
  ]) {
    generate(
      {
        libraryName: codegenConfig.name,
        schema: JSON.parse(readFileSync(schema, 'utf8')),
        outputDirectory: join(output, platform),
        packageName: codegenConfig.android.javaPackageName,
        assumeNonnull: platform === 'ios',
      },
      { generators: [generator] },
    )
  }
  return output
}
