import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { root, run } from '../../scripts/shell.mjs'

const folder = join(root, 'build/native/maven')

/** Fetches `group:name:version:type[:classifier]` artifacts in one run, and returns their paths. */
export function fetchArtifacts(coordinates) {
  const fileOf = (artifact) => {
    const [, name, version, type] = artifact.split(':')
    return `${name}-${version}.${type}`
  }
  const missing = coordinates.filter((artifact) => !existsSync(join(folder, fileOf(artifact))))
  if (missing.length > 0) {
    const tags = ['groupId', 'artifactId', 'version', 'type', 'classifier']
    const items = missing.map((artifact) => {
      const fields = artifact.split(':').map((value, i) => `<${tags[i]}>${value}</${tags[i]}>`)
      return `<artifactItem>${fields.join('')}<destFileName>${fileOf(artifact)}</destFileName></artifactItem>`
    })
    mkdirSync(folder, { recursive: true })
    writeFileSync(
      join(folder, 'pom.xml'),
      `<project><modelVersion>4.0.0</modelVersion>
        <groupId>taladb</groupId><artifactId>native-checks</artifactId><version>0</version>
        <build><plugins><plugin><artifactId>maven-dependency-plugin</artifactId><configuration>
          <outputDirectory>.</outputDirectory><artifactItems>${items.join('')}</artifactItems>
        </configuration></plugin></plugins></build></project>`,
    )
    run('mvn', ['--batch-mode', '--quiet', 'dependency:copy'], { cwd: folder })
  }
  return coordinates.map((artifact) => join(folder, fileOf(artifact)))
}

/** Unpacks an Android archive's classes and the named modules' headers, and returns their paths. */
export function unpackArchive(archive, modules) {
  const unpacked = archive.replace(/\.aar$/, '')
  const headers = modules.map((name) => `prefab/modules/${name}/include`)
  if (!existsSync(unpacked)) {
    const draft = `${unpacked}.draft`
    mkdirSync(draft, { recursive: true })
    run('jar', ['xf', archive, 'classes.jar', ...headers], { cwd: draft })
    renameSync(draft, unpacked)
  }
  return {
    classes: join(unpacked, 'classes.jar'),
    headers: headers.map((path) => join(unpacked, path)),
  }
}
