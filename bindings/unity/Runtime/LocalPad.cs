using System;

namespace Framelock
{
    /// <summary>A local player's input between two ticks: what is held, and what was tapped.</summary>
    internal sealed class LocalPad
    {
        internal readonly int Player;
        private readonly byte[] held, tapped, merged;

        internal LocalPad(int player, int size)
        {
            Player = player;
            (held, tapped, merged) = (new byte[size], new byte[size], new byte[size]);
        }

        internal void Hold(ReadOnlySpan<byte> input) => input.CopyTo(held);

        internal void Tap(ReadOnlySpan<byte> bits)
        {
            for (int index = 0; index < tapped.Length; index++) tapped[index] |= bits[index];
        }

        internal void PushTo(Session session)
        {
            for (int index = 0; index < merged.Length; index++) merged[index] = (byte)(held[index] | tapped[index]);
            // An ignored push stored nothing, so its taps wait for the next.
            if (session.PushLocalBytes(Player, merged) != Result.Ignored) Array.Clear(tapped, 0, tapped.Length);
        }
    }
}
