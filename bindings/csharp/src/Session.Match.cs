using System;
using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        /// <summary>Gets the match that is on, or else the last one. False until the first has started.</summary>
        public bool TryGetMatchInfo(out FramelockMatchInfo match)
        {
            match = default;
            fixed (FramelockMatchInfo* start = &match)
                return Check(Native.framelock_get_match_info(Handle, start, (nuint)sizeof(FramelockMatchInfo))) == Result.Ok;
        }

        /// <summary>
        /// Names the match's last frame: the one just stepped, or a later one. There is a result only with
        /// <see cref="EventKind.MatchFinished"/>, once every peer has confirmed it. If peers name different frames, the
        /// earliest applies.
        /// </summary>
        public void FinishMatch(uint lastFrame) => Check(Native.framelock_finish_match(Handle, lastFrame));

        /// <summary>
        /// Ends the match by one player's decision, such as conceding. Keep playing: all peers stop on the same coming
        /// frame.
        /// </summary>
        public void FinishMatch() => FinishMatch(Constants.ComingFrame);

        /// <summary>
        /// Pauses the match on the same frame for all, or resumes it, whoever paused it. Throws unless the host has
        /// AllowPause. Returns Ok, or with nothing done NotReady, Ended or, for a spectator or a replay, Ignored.
        /// </summary>
        public Result SetPaused(bool paused) => Check(Native.framelock_set_paused(Handle, paused));

        /// <summary>
        /// Sets the speed on the same frame for all, from 25 to 400 percent of the tick rate, until the match ends.
        /// Throws unless the host has AllowSpeed. Returns the same results as <see cref="SetPaused"/> does.
        /// </summary>
        public Result SetSpeed(int percent) => Check(Native.framelock_set_speed(Handle, (uint)percent));

        /// <summary>
        /// Queues a local player's command, which every peer gets once, in order and on the same frame. Returns Ok, or
        /// with nothing queued Full, NotReady, Ended or, for a spectator or a replay, Ignored.
        /// </summary>
        public Result SendCommand(int player, ReadOnlySpan<byte> command)
        {
            fixed (byte* start = command)
                return Check(Native.framelock_send_command(Handle, (uint)player, start, (nuint)command.Length));
        }

        /// <summary>
        /// Copies a command of the frame just stepped; count up from 0 until false.
        /// <see cref="Constants.MaxCommandSize"/> bytes always suffice.
        /// </summary>
        public bool TryGetFrameCommand(int index, Span<byte> buffer, out int player, out int size)
        {
            uint from = 0;
            nuint copied = 0;
            Result result;
            fixed (byte* start = buffer)
                result = Check(Native.framelock_frame_command(Handle, (uint)index, &from, start, (nuint)buffer.Length, &copied));
            (player, size) = ((int)from, (int)copied);
            return result == Result.Ok;
        }

        /// <summary>
        /// Submits a checksum of the game's state after the frame just stepped. The first that differs between peers,
        /// or from a replay's, raises <see cref="EventKind.Desync"/>.
        /// </summary>
        public void SetChecksum(ulong checksum) => Check(Native.framelock_set_checksum(Handle, checksum));
    }
}
