using System;
using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        private Session(IntPtr replay)
        {
            handle = new SessionHandle(replay);
            FramelockReplayInfo info = GetReplayInfo();
            (InputSize, ownPlayerCount) = ((int)info.InputSize, (int)info.PlayerCount);
        }

        /// <summary>
        /// A session that plays a replay through <see cref="StepFrame"/>. Of the config, only the pacing, the clock
        /// and the snapshot and prediction settings are used, and a game id must be the replay's.
        /// A bad file throws <see cref="Result.ErrorReplay"/>.
        /// </summary>
        public static Session OpenReplay(string path, FramelockConfig config = null)
        {
            using var strings = new Utf8();
            NativeConfig native = (config ?? new FramelockConfig()).ToNative(strings);
            IntPtr session;
            Check(Native.framelock_open_replay(&native, strings.Add(path), &session));
            return new Session(session);
        }

        /// <summary>As <see cref="OpenReplay"/>, from the bytes of a file, which are copied.</summary>
        public static Session OpenReplayMemory(ReadOnlySpan<byte> replay, FramelockConfig config = null)
        {
            using var strings = new Utf8();
            NativeConfig native = (config ?? new FramelockConfig()).ToNative(strings);
            IntPtr session;
            fixed (byte* start = replay)
                Check(Native.framelock_open_replay_memory(&native, start, (nuint)replay.Length, &session));
            return new Session(session);
        }

        /// <summary>
        /// Records one match to a file, from a thread, with metadata of your own such as the stage. Call it before the
        /// match's first frame, which is when a file at that path is replaced. <see cref="EventKind.RecordingStopped"/>
        /// reports the end of the recording, or a full disk.
        /// </summary>
        public void RecordToFile(string path, ReadOnlySpan<byte> metadata = default)
        {
            using var strings = new Utf8();
            fixed (byte* start = metadata)
                Check(Native.framelock_record_to_file(Handle, strings.Add(path), start, (nuint)metadata.Length));
        }

        /// <summary>
        /// Records one match to memory, for <see cref="GetRecording"/>. Call it before the match's first frame. It
        /// stops rather than outgrow the capacity, in bytes.
        /// </summary>
        public void RecordToMemory(int capacity, ReadOnlySpan<byte> metadata = default)
        {
            fixed (byte* start = metadata)
                Check(Native.framelock_record_to_memory(Handle, (uint)capacity, start, (nuint)metadata.Length));
        }

        /// <summary>Stops the recording, if the match's end has not, and waits until its file is complete. Throws if frames were lost.</summary>
        public void StopRecording() => Check(Native.framelock_stop_recording(Handle));

        /// <summary>The recording in memory, as the bytes of a whole file. One that is still open comes out as cut short.</summary>
        public byte[] GetRecording()
        {
            // An open recording can grow between learning its size and copying it.
            for (byte[] copy = Array.Empty<byte>(); ;)
            {
                nuint size = 0;
                Result result;
                fixed (byte* start = copy) result = Native.framelock_get_recording(Handle, start, (nuint)copy.Length, &size);
                if (result != Result.ErrorBuffer) Check(result);
                Array.Resize(ref copy, (int)size);
                if (result == Result.Ok) return copy;
            }
        }

        /// <summary>
        /// In a replay, even one that has ended: seeks to the nearest starting point for a frame. Step until the frame
        /// is reached, loading any state that <see cref="GetSnapshot"/> gives. With no key frame to start from, that
        /// may be frame 0.
        /// </summary>
        public void Seek(uint frame) => Check(Native.framelock_seek(Handle, frame));

        /// <summary>The settings and the length of the replay that this session plays.</summary>
        public FramelockReplayInfo GetReplayInfo()
        {
            FramelockReplayInfo info = default;
            Check(Native.framelock_get_replay_info(Handle, &info, (nuint)sizeof(FramelockReplayInfo)));
            return info;
        }

        /// <summary>The metadata that the replay was recorded with.</summary>
        public byte[] GetReplayMetadata()
        {
            var metadata = new byte[GetReplayInfo().MetadataSize];
            nuint size;
            fixed (byte* start = metadata)
                Check(Native.framelock_get_replay_metadata(Handle, start, (nuint)metadata.Length, &size));
            return metadata;
        }
    }
}
