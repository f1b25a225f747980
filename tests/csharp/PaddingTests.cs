#pragma warning disable CS0169, CS0649 // Only the layout of these structs matters.
using System;
using System.Runtime.InteropServices;
using Framelock;

internal static class PaddingTests
{
    public static void Run() => Expect.Pass(
        InputWithoutPaddingIsAccepted,
        PaddingIsRefusedWhereverItLies,
        EveryWayToGiveInputRefusesPadding,
        TheCheckMakesNoGarbageDuringPlay);

    private enum Stance : short { Standing }

    private static void InputWithoutPaddingIsAccepted()
    {
        Expect.Equal(FramelockConfig.For<Stance>().InputSize, 2u);
        Expect.Equal(FramelockConfig.For<Mixed>().InputSize, 16u);
        Expect.Equal(FramelockConfig.For<Packed>().InputSize, 5u);
        Expect.Equal(FramelockConfig.For<Union>().InputSize, 4u);
        Expect.Equal(FramelockConfig.For<WithBuffer>().InputSize, 8u);
        Expect.Equal(FramelockConfig.For<Pair<short>>().InputSize, 4u);
    }

    private static void PaddingIsRefusedWhereverItLies()
    {
        Expect.Throws<FramelockException>(() => FramelockConfig.For<Between>(), "Between has padding in 3 of its 8 bytes");
        Expect.Throws<FramelockException>(() => FramelockConfig.For<Trailing>(), "1 of its 4 bytes");
        Expect.Throws<FramelockException>(() => FramelockConfig.For<Pair<Trailing>>(), "2 of its 8 bytes");
        Expect.Throws<FramelockException>(() => FramelockConfig.For<UnionWithGap>(), "1 of its 4 bytes");
    }

    private static void EveryWayToGiveInputRefusesPadding()
    {
        using Session session = Offline(inputSize: 8);
        Expect.Throws<FramelockException>(() => session.PushLocalInput(0, default(Between)), "Pack = 1");
        Expect.Throws<FramelockException>(() => session.SetHeldInput(0, default(Between)), "Pack = 1");
        Expect.Throws<FramelockException>(() => session.TapInput(0, default(Between)), "Pack = 1");
    }

    private static void TheCheckMakesNoGarbageDuringPlay()
    {
        using Session session = Offline(inputSize: 16);
        session.SetHeldInput(0, default(Mixed));
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int count = 0; count < 1000; count++) session.SetHeldInput(0, default(Mixed));
        Expect.That(GC.GetAllocatedBytesForCurrentThread() == before, "nothing is allocated");
    }

    private static Session Offline(uint inputSize)
    {
        var session = new Session(new FramelockConfig { InputSize = inputSize, Transport = TransportKind.External });
        session.AddLocalPlayer(0);
        session.AddLocalPlayer(1);
        session.Connect();
        return session;
    }

    private struct Mixed
    {
        public float Aim;
        public Pair<sbyte> Stick;
        public Stance Stance;
        public char Typed;
        public bool Jump;
        private byte hidden;

        public int Property { get; set; }
    }

    private struct Pair<T> where T : unmanaged { public T First, Second; }

    private struct Between { public byte Buttons; public int Aim; }

    private struct Trailing { public short Aim; public bool Jump; }

    [StructLayout(LayoutKind.Sequential, Pack = 1)]
    private struct Packed { public byte Buttons; public int Aim; }

    private unsafe struct WithBuffer { public fixed short Axes[3]; public ushort Buttons; }

    [StructLayout(LayoutKind.Explicit)]
    private struct Union
    {
        [FieldOffset(0)] public uint All;
        [FieldOffset(1)] public byte Second;
    }

    [StructLayout(LayoutKind.Explicit)]
    private struct UnionWithGap
    {
        [FieldOffset(0)] public byte Buttons;
        [FieldOffset(2)] public short Aim;
        [FieldOffset(2)] public ushort UnsignedAim;
    }
}
