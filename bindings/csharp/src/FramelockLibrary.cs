using System;

namespace Framelock
{
    /// <summary>The calls that need no session.</summary>
    public static unsafe class FramelockLibrary
    {
        /// <summary>The native library's version. Throws if it is missing, or older than this wrapper.</summary>
        public static Version Version => Unpack(Require());

        /// <summary>A random key, for your lobby to hand to every player.</summary>
        public static byte[] GenerateKey()
        {
            Require();
            var key = new byte[Constants.KeySize];
            fixed (byte* start = key) Check(Native.framelock_generate_key(start));
            return key;
        }

        /// <summary>
        /// The key to hand to spectators. It cannot be used to join as a player, and does not give the players' key
        /// away.
        /// </summary>
        public static byte[] DeriveSpectatorKey(ReadOnlySpan<byte> key)
        {
            Require();
            if (key.Length != Constants.KeySize)
                throw new FramelockException(Result.ErrorArgument, $"the key has {key.Length} bytes; give it {Constants.KeySize}");
            var derived = new byte[Constants.KeySize];
            fixed (byte* from = key, to = derived) Check(Native.framelock_derive_spectator_key(from, to));
            return derived;
        }

        internal static Result Check(Result result) =>
            result >= 0 ? result : throw new FramelockException(result, Utf8.Decode(Native.framelock_last_error()));

        internal static uint Require()
        {
            uint version;
            try
            {
                version = Native.framelock_version();
            }
            catch (Exception cause) when (cause is DllNotFoundException || cause is BadImageFormatException || cause is EntryPointNotFoundException)
            {
                throw new FramelockException(Result.ErrorSystem,
                    "framelock's native library could not be loaded; ship the framelock.dll, libframelock.so or " +
                    $"libframelock.dylib of version {Unpack(Constants.Version)} for this system and CPU with the game", cause);
            }
            if (version >= Constants.Version) return version;
            throw new FramelockException(Result.ErrorSystem,
                $"framelock's native library is version {Unpack(version)} but this wrapper needs {Unpack(Constants.Version)} " +
                "or later; replace it, and restart the editor if one has it loaded");
        }

        private static Version Unpack(uint version) =>
            new Version((int)(version / 10000), (int)(version / 100 % 100), (int)(version % 100));
    }
}
