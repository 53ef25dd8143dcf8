import type { ReactNode } from 'react'
import { StyleSheet, View } from 'react-native'
import { SafeAreaView } from 'react-native-safe-area-context'
import { space, useColors } from './theme'

/** The background, with a column that stays readable on a tablet or in a browser. */
export function Page({ children }: { children: ReactNode }): ReactNode {
  return (
    <SafeAreaView style={[layout.fill, { backgroundColor: useColors().page }]}>
      <View style={layout.column}>{children}</View>
    </SafeAreaView>
  )
}

export const layout = StyleSheet.create({
  fill: { flex: 1 },
  column: { flex: 1, width: '100%', maxWidth: 680, alignSelf: 'center' },
  list: { flexGrow: 1, gap: space.m, paddingHorizontal: space.l, paddingBottom: space.l },
  row: { flexDirection: 'row', alignItems: 'center', gap: space.m },
  actions: { flexDirection: 'row', flexWrap: 'wrap', justifyContent: 'flex-end' },
})
