using System;
using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        /// <summary>True from a stalled step until the missing input is in.</summary>
        public bool IsStalled => Native.framelock_is_stalled(Handle);

        /// <summary>While true, tick again at once: to catch up, or to reach the target frame of a seek.</summary>
        public bool IsBehind => Native.framelock_is_behind(Handle);

        /// <summary>Whether a push for this player would be stored now. While it is false, the tick needs no push.</summary>
        public bool WantsInput(int player) => Native.framelock_wants_input(Handle, (uint)player);

        /// <summary>Under library pacing, run ticks while this is zero and steps succeed.</summary>
        public TimeSpan TimeUntilTick => FromMicroseconds(Native.framelock_time_until_tick_us(Handle));

        /// <summary>Under sub-frame pacing, read the pad and push when this is zero.</summary>
        public TimeSpan TimeUntilInput => FromMicroseconds(Native.framelock_time_until_input_us(Handle));

        /// <summary>The share of the tick that has passed, 0 to 1, for drawing between two frames.</summary>
        public float TickFraction => Native.framelock_tick_fraction(Handle);

        /// <summary>The present tick's length as a multiple of the tick rate's period, to stretch a frame's sound by.</summary>
        public float TickScale => Native.framelock_tick_scale(Handle);

        /// <summary>
        /// Whether to run another tick before drawing. Each engine frame, count ticksRun up from 0, and stop when this
        /// is false or a tick yields no frame. While <see cref="IsBehind"/>, it allows catchUpTicks extra.
        /// </summary>
        public bool ShouldTick(int ticksRun, int catchUpTicks) =>
            Native.framelock_should_tick(Handle, (uint)ticksRun, (uint)Math.Max(0, catchUpTicks));

        /// <summary>
        /// Submits a local player's current input. Returns Ok, Ignored, NotReady or Ended, and a game's loop may treat
        /// them all alike. A struct with padding throws.
        /// </summary>
        public Result PushLocalInput<TInput>(int player, TInput input) where TInput : unmanaged
        {
            InputLayout.RequireNoPadding<TInput>();
            return PushLocalBytes(player, new ReadOnlySpan<byte>(&input, sizeof(TInput)));
        }

        /// <summary>As <see cref="PushLocalInput"/>, for input that is already bytes.</summary>
        public Result PushLocalBytes(int player, ReadOnlySpan<byte> input)
        {
            fixed (byte* start = input)
                return Check(Native.framelock_push_local_input(Handle, (uint)player, start, (nuint)input.Length));
        }

        /// <summary>
        /// Sets a local player's held input until the next call, for <see cref="PushHeldInput"/>. It does nothing for
        /// -1, or without a seat.
        /// </summary>
        public void SetHeldInput<TInput>(int player, TInput input) where TInput : unmanaged
        {
            InputLayout.RequireNoPadding<TInput>();
            Check(Native.framelock_set_held_input(Handle, (uint)player, &input, (nuint)sizeof(TInput)));
        }

        /// <summary>Sets these bits in a local player's next stored input, so that a press between two ticks is not lost.</summary>
        public void TapInput<TInput>(int player, TInput bits) where TInput : unmanaged
        {
            InputLayout.RequireNoPadding<TInput>();
            Check(Native.framelock_tap_input(Handle, (uint)player, &bits, (nuint)sizeof(TInput)));
        }

        /// <summary>
        /// Instead of <see cref="PushLocalInput"/>: pushes the held input of every local player, if it has any.
        /// </summary>
        public Result PushHeldInput() => Check(Native.framelock_push_held_input(Handle));

        /// <summary>Processes received datagrams, and runs timers. Throws if a pumped transport has thrown.</summary>
        public void PollRemoteInput()
        {
            Check(Native.framelock_poll_remote_input(Handle));
            pump?.Poll();
        }

        /// <summary>Returns Ok, Stalled, NotReady or Ended. On Ok, and only then, update the game once.</summary>
        public Result StepFrame(out uint frame)
        {
            uint stepped = 0;
            Result result = Check(Native.framelock_step_frame(Handle, &stepped));
            frame = stepped;
            return result;
        }

        /// <summary>A player's input for the frame just stepped. An empty seat gives zeros.</summary>
        public TInput FrameInput<TInput>(int player) where TInput : unmanaged
        {
            TryGetFrameInput(player, out TInput input);
            return input;
        }

        /// <summary>As <see cref="FrameInput"/>, and false for an empty seat, on the same frames on every peer.</summary>
        public bool TryGetFrameInput<TInput>(int player, out TInput input) where TInput : unmanaged
        {
            CheckInputType<TInput>();
            TInput copy = default;
            bool seated = TryGetFrameBytes(player, new Span<byte>(&copy, sizeof(TInput)));
            input = copy;
            return seated;
        }

        /// <summary>As <see cref="TryGetFrameInput"/>, into the first <see cref="InputSize"/> bytes of a span.</summary>
        public bool TryGetFrameBytes(int player, Span<byte> input)
        {
            fixed (byte* start = input)
                return Check(Native.framelock_frame_input(Handle, (uint)player, start, (nuint)input.Length, null)) == Result.Ok;
        }

        /// <summary>Sleeps until the game has something to do. False if the timeout passes first.</summary>
        public bool WaitForFrame(TimeSpan timeout) =>
            Check(Native.framelock_wait_for_frame(Handle, Microseconds(timeout))) != Result.Timeout;

        private void CheckInputType<TInput>() where TInput : unmanaged
        {
            if (sizeof(TInput) != InputSize)
                throw new FramelockException(Result.ErrorArgument, $"{typeof(TInput).Name} has {sizeof(TInput)} bytes but InputSize is {InputSize}; use the type that was pushed");
        }
    }
}
