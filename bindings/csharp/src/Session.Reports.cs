using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        /// <summary>Takes the oldest event. It allocates only if you read its text.</summary>
        public bool TryPollEvent(out FramelockEvent next)
        {
            next = default;
            fixed (FramelockEvent* start = &next)
                return Check(Native.framelock_poll_event(Handle, start, (nuint)sizeof(FramelockEvent))) == Result.Ok;
        }

        /// <summary>Gets why the session is over. False while it is not.</summary>
        public bool TryGetEnd(out FramelockEnd end)
        {
            end = default;
            fixed (FramelockEnd* start = &end)
                return Check(Native.framelock_get_end(Handle, start, (nuint)sizeof(FramelockEnd))) == Result.Ok;
        }

        /// <summary>Gets the random seed that every peer shares. False until the match has started.</summary>
        public bool TryGetSeed(out ulong seed)
        {
            seed = 0;
            fixed (ulong* start = &seed)
                return Check(Native.framelock_get_seed(Handle, start)) == Result.Ok;
        }

        /// <summary>The statistics for the session as a whole.</summary>
        public FramelockStats GetStats()
        {
            FramelockStats stats = default;
            Check(Native.framelock_get_stats(Handle, &stats, (nuint)sizeof(FramelockStats)));
            return stats;
        }

        /// <summary>The statistics for one player.</summary>
        public FramelockPlayerStats GetPlayerStats(int player)
        {
            FramelockPlayerStats stats = default;
            Check(Native.framelock_get_player_stats(Handle, (uint)player, &stats, (nuint)sizeof(FramelockPlayerStats)));
            return stats;
        }
    }
}
