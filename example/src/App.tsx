import type { ReactNode } from 'react'
import { ActivityIndicator, StatusBar, StyleSheet, useColorScheme } from 'react-native'
import { SafeAreaProvider } from 'react-native-safe-area-context'
import { TalaDBProvider } from 'taladb/react'
import { SelfTestScreen } from './diagnostics/SelfTestScreen'
import { databaseName, databaseOptions, selfTestAtLaunch } from './settings'
import { Tabs } from './Tabs'
import { ErrorBoundary } from './ui/ErrorBoundary'
import { Page } from './ui/Page'

export function App(): ReactNode {
  const dark = useColorScheme() === 'dark'
  return (
    <SafeAreaProvider>
      <StatusBar barStyle={dark ? 'light-content' : 'dark-content'} />
      <Page>
        <ErrorBoundary>
          {selfTestAtLaunch ? (
            <SelfTestScreen />
          ) : (
            <TalaDBProvider
              name={databaseName}
              options={databaseOptions}
              fallback={<ActivityIndicator aria-label="Opening your notes" style={styles.fill} />}
            >
              <Tabs />
            </TalaDBProvider>
          )}
        </ErrorBoundary>
      </Page>
    </SafeAreaProvider>
  )
}

const styles = StyleSheet.create({ fill: { flex: 1 } })
