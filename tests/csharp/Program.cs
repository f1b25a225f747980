using System;
using System.Reflection;
using System.Runtime.InteropServices;
using Framelock;

internal static class Program
{
    private static void Main(string[] args)
    {
        switch (args[0])
        {
            case "refuses":
                Expect.Throws<FramelockException>(() => _ = new FramelockConfig(), args[1]);
                Expect.Throws<FramelockException>(() => FramelockLibrary.GenerateKey(), args[1]);
                break;
            case "layout":
                PrintLayout();
                break;
            case "session":
                SessionTests.Run();
                PaddingTests.Run();
                MatchTests.Run();
                ComingBackTests.Run();
                PredictionTests.Run();
                HubTests.Run();
                MeetingTests.Run();
                break;
            case "public":
                PublicPlayTests.Run(args[1], args[2], args[3]);
                break;
            default:
                throw new ArgumentException($"there is no test called {args[0]}");
        }
    }

    // For xtask to compare with what the C compiler says.
    private static void PrintLayout()
    {
        foreach (Type type in typeof(Session).Assembly.GetTypes())
        {
            if (!type.IsValueType || type.IsEnum || type.IsNested) continue;
            string name = type.Name.Replace("Native", "Framelock");
            Console.WriteLine($"{name} {Marshal.SizeOf(type)}");
            foreach (FieldInfo field in type.GetFields(BindingFlags.Instance | BindingFlags.NonPublic))
                Console.WriteLine($"{name}.{field.Name} {Marshal.OffsetOf(type, field.Name)}");
        }
    }
}
