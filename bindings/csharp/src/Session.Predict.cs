using System;
using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        /// <summary>
        /// With PredictionFrames in the config, call it once a tick, after push and poll. On Ok or Halted, roll back to
        /// the state before FirstChanged and run the frames from there to Frame. Halted has no new frame, and
        /// invalidates any frames shown beyond Frame. Otherwise it returns Stalled, NotReady or Ended. Then step until
        /// that gives no frame.
        /// </summary>
        public Result PredictFrame(out FramelockPrediction prediction)
        {
            prediction = default;
            fixed (FramelockPrediction* start = &prediction)
                return Check(Native.framelock_predict_frame(Handle, start, (nuint)sizeof(FramelockPrediction)));
        }

        /// <summary>
        /// A player's real or predicted input, for any frame of the last prediction: from the first frame that was not
        /// yet stepped then, to the new frame. An empty seat gives zeros.
        /// </summary>
        public TInput PredictedInput<TInput>(uint frame, int player) where TInput : unmanaged
        {
            TryGetPredictedInput(frame, player, out TInput input);
            return input;
        }

        /// <summary>As <see cref="PredictedInput"/>, and false for an empty seat.</summary>
        public bool TryGetPredictedInput<TInput>(uint frame, int player, out TInput input) where TInput : unmanaged
        {
            CheckInputType<TInput>();
            TInput copy = default;
            bool seated = TryGetPredictedBytes(frame, player, new Span<byte>(&copy, sizeof(TInput)));
            input = copy;
            return seated;
        }

        /// <summary>As <see cref="TryGetPredictedInput"/>, into the first <see cref="InputSize"/> bytes of a span.</summary>
        public bool TryGetPredictedBytes(uint frame, int player, Span<byte> input)
        {
            fixed (byte* start = input)
                return Check(Native.framelock_predicted_input(Handle, frame, (uint)player, start, (nuint)input.Length, null)) == Result.Ok;
        }

        /// <summary>
        /// 0 if a player's input on a frame is real or its seat is empty, or else the frames since its last real input.
        /// A hub's stand-in is not real. Once asked for, a predicted frame counts as changed whenever its age does.
        /// </summary>
        public int InputAge(uint frame, int player)
        {
            uint age;
            Check(Native.framelock_input_age(Handle, frame, (uint)player, &age));
            return (int)age;
        }

        /// <summary>As <see cref="TryGetFrameCommand"/>, for a predicted frame, until a later one is stepped.</summary>
        public bool TryGetPredictedCommand(uint frame, int index, Span<byte> buffer, out int player, out int size)
        {
            uint from = 0;
            nuint copied = 0;
            Result result;
            fixed (byte* start = buffer)
                result = Check(Native.framelock_predicted_command(Handle, frame, (uint)index, &from, start, (nuint)buffer.Length, &copied));
            (player, size) = ((int)from, (int)copied);
            return result == Result.Ok;
        }

        /// <summary>
        /// Submits a checksum of the state after a predicted frame that the game has just run. With CheckPrediction,
        /// the first that differs from the frame's first run raises <see cref="EventKind.RedoDiffers"/>.
        /// </summary>
        public void SetPredictedChecksum(uint frame, ulong checksum) => Check(Native.framelock_set_predicted_checksum(Handle, frame, checksum));

        /// <summary>
        /// Sets how many frames may be predicted ahead of the confirmed ones, up to the config's PredictionFrames. At 0
        /// only confirmed frames are shown.
        /// </summary>
        public void SetPredictionFrames(int frames) => Check(Native.framelock_set_prediction_frames(Handle, (uint)frames));
    }
}
