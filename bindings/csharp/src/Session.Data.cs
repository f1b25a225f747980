using System;
using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        /// <summary>
        /// On the host, while no match is running: gives the save, level or rules that the next match starts from. It
        /// is copied, and is reused for rematches until it is replaced. The start waits until every player has it.
        /// </summary>
        public void SetMatchData(ReadOnlySpan<byte> data)
        {
            fixed (byte* start = data) Check(Native.framelock_set_match_data(Handle, start, (nuint)data.Length));
        }

        /// <summary>
        /// While no match is running: gives the name, character or deck of one of this machine's seats, counted as in
        /// <see cref="LocalPlayer"/>, so that it can be given before joining.
        /// </summary>
        public void SetLocalPlayerData(int index, ReadOnlySpan<byte> data)
        {
            fixed (byte* start = data)
                Check(Native.framelock_set_local_player_data(Handle, (uint)index, start, (nuint)data.Length));
        }

        /// <summary>
        /// A copy of the match's data: null while it is still being transferred, and empty if there is none.
        /// </summary>
        public byte[] GetMatchData() => GetData(null);

        /// <summary>As <see cref="GetMatchData"/>, for any seat's own data.</summary>
        public byte[] GetPlayerData(int player) => GetData((uint)player);

        private byte[] GetData(uint? player)
        {
            // It can be replaced between learning its size and copying it.
            for (byte[] copy = Array.Empty<byte>(); ;)
            {
                nuint size = 0;
                Result result;
                fixed (byte* start = copy)
                {
                    result = player is uint seat
                        ? Native.framelock_get_player_data(Handle, seat, start, (nuint)copy.Length, &size)
                        : Native.framelock_get_match_data(Handle, start, (nuint)copy.Length, &size);
                }
                Array.Resize(ref copy, (int)size);
                if (result != Result.ErrorBuffer) return Check(result) == Result.NotReady ? null : copy;
            }
        }
    }
}
